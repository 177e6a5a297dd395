import numpy as np
import pandas as pd
import pytest
from scipy import stats

from palrnn.settings.verdicts import TargetSettings, VerdictSettings
from palrnn.study.claims import Check, judge, judge_claims
from palrnn.study.tables import as_table, paired
from palrnn.study.verdicts import judge_targets

SEEDS = range(3)
NOISES = {"quiet": 0.1, "noisy": 0.5}


def by_seed(values, seeds=None):
    return pd.Series(values, index=pd.Index(seeds or range(len(values)), name="seed"), dtype=float)


def finetuning(**arms):
    """Each arm maps (dataset, seed) to its evidence, D_stsp, error of λ₁ and status."""
    rows = []
    for arm, scores in arms.items():
        for dataset, noise in NOISES.items():
            for seed in SEEDS:
                run = {"dataset": dataset, "tau": 16, "seed": seed, "arm": arm, "rollout": "core"}
                run |= {"system": "lorenz63", "process_noise": noise, "observation_noise": noise}
                names = ("log_evidence_per_step", "d_stsp", "lambda_1_error", "status")
                rows.append(run | dict(zip(names, scores(dataset, seed), strict=True)))
    return paired(as_table("evidence", rows), as_table("dynamics", rows), tau=16)


def test_the_interval_is_students_over_seed_means_with_a_failed_run_against_the_claim():
    values = by_seed([1.0, 3.0, 2.5, 4.0, np.nan, 0.5], [0, 0, 1, 2, 2, 3])
    row = judge(Check("c", "t", "s", values, 0), 0.9)
    expected = stats.ttest_1samp([2.0, 2.5, (4.0 - 4.0) / 2, 0.5], 0).confidence_interval(0.9)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(expected)
    assert (row["seeds"], row["left_out"]) == (4, 1)


@pytest.mark.parametrize(
    ("values", "above", "verdict"),
    [
        ([1.0, 1.1, 0.9], True, "reproduced"),
        ([1.0, 1.1, 0.9], False, "not reproduced"),
        ([-1.0, -1.1, -0.9], True, "not reproduced"),
        ([-1.0, -1.1, -0.9], False, "reproduced"),
        ([1.0, 5.0, -0.5], True, "inconclusive"),
        ([1.0], True, "inconclusive"),
        ([np.nan, np.nan], False, "inconclusive"),
    ],
)
def test_a_verdict_needs_the_whole_interval(values, above, verdict):
    assert judge(Check("c", "t", "s", by_seed(values), 0, above), 0.95)["verdict"] == verdict


def test_pairing_finds_a_gain_far_smaller_than_the_spread_between_seeds():
    table = finetuning(
        calibrated=lambda _, seed: (10.0 * seed, 1.0 + seed, 0.2, "chaotic"),
        guarded=lambda _, seed: (10.001 * seed + 0.1, 10.0 + 10 * seed, 0.2, "chaotic"),
    )
    rows = {row["test"]: row for row in judge_claims({"finetuning": table}, VerdictSettings())}
    assert {test: row["verdict"] for test, row in rows.items()} == {
        "guarded gains evidence on calibrated": "reproduced",
        "guarded keeps D_stsp": "not reproduced",
        "guarded keeps λ₁": "reproduced",
    }
    assert rows["guarded keeps D_stsp"]["value"] == pytest.approx(1)


def test_an_ablation_is_judged_on_its_own_datasets_against_the_right_arm():
    def scores(evidence, d_stsp):
        return lambda _, seed: (evidence * (1 + seed / 100), d_stsp, 0.1, "chaotic")

    table = finetuning(
        baseline=scores(-1, 1),
        calibrated=scores(0, 1),
        evidence_fit=scores(3, 0.1),
        ablation_sharp=scores(1, 10),
        ablation_exact=scores(-0.5, 10),
    )
    varied = {"ablation_sharp": "evidence_fit", "ablation_exact": "saem_full"}
    table["varies"] = table["arm"].map(varied)
    table = table[table["varies"].isna() | (table["dataset"] == "noisy")]
    rows = {row["test"]: row for row in judge_claims({"finetuning": table}, VerdictSettings())}
    expected = {
        "evidence_fit gains evidence on calibrated": 3.03,
        "evidence_fit keeps D_stsp": -1,
        "evidence_fit gains evidence on ablation_sharp": 2.02,
        "ablation_sharp degrades D_stsp": 2,
        "ablation_exact gains evidence on baseline": 0.505,
        "ablation_exact degrades D_stsp": 1,
    }
    assert {test: rows[test]["value"] for test in expected} == pytest.approx(expected)
    assert {(rows[test]["verdict"], rows[test]["left_out"]) for test in expected} == {
        ("reproduced", 0)
    }


def test_a_diverged_fine_tuning_counts_as_harm():
    def tuned(dataset, seed):
        return (1.0, 0.5, 0.1, "chaotic") if dataset == "quiet" else (*[np.nan] * 3, "diverged")

    table = finetuning(calibrated=lambda *_: (0.0, 1.0, 0.2, "chaotic"), guarded=tuned)
    rows = judge_claims({"finetuning": table}, VerdictSettings())
    assert [(row["left_out"], row["verdict"] == "reproduced") for row in rows] == [(3, False)] * 3


def test_the_gaps_trend_is_taken_within_each_tau():
    rows = [
        {"dataset": f"d{n}", "tau": tau, "seed": seed, "arm": "calibrated", "weighting": "process"}
        | {"gate_entropy": tau + 0.1 * n, "gap": 0.2 * n - tau}
        for tau in (4, 16)
        for n in range(3)
        for seed in SEEDS
    ]
    table = finetuning(calibrated=lambda *_: (0.0, 1.0, 0.1, "chaotic"))
    tables = {"curvature": as_table("curvature", rows), "finetuning": table}
    found = {row["test"]: row for row in judge_claims(tables, VerdictSettings())}
    assert found["grows with gate entropy, process"]["value"] == pytest.approx(2)
    assert found["positive, process, τ = 4"]["verdict"] == "not reproduced"


def test_targets_apply_to_their_regimes_and_count_failed_runs_as_worst():
    def guarded(dataset, seed):
        if dataset == "noisy" and seed:
            return np.nan, np.nan, np.nan, "diverged"
        return 0.1 + 0.1 * seed, 0.2, 0.05, "chaotic"

    table = finetuning(calibrated=lambda *_: (0.0, 1.0, 0.2, "chaotic"), guarded=guarded)
    rows = {(r["target"], r["dataset"]): r for r in judge_targets(table, TargetSettings(), 0.95)}
    assert {key: row["met"] for key, row in rows.items()} == {
        ("evidence above calibrated", "quiet"): True,
        ("evidence above calibrated", "noisy"): False,
        ("D_stsp no worse", "quiet"): True,
        ("D_stsp no worse", "noisy"): False,
        ("D_stsp cut", "noisy"): False,
        ("D_stsp small", "quiet"): True,
        ("λ₁ no worse", "all"): True,
        ("λ₁ close", "quiet"): True,
        ("chaos kept", "all"): False,
    }
    gain = rows["evidence above calibrated", "quiet"]
    assert (gain["ci_low"], gain["value"], gain["ci_high"]) == pytest.approx((0.1, 0.2, 0.3))
    assert rows["chaos kept", "all"]["value"] == pytest.approx(2 / 6)


def test_a_study_whose_models_all_collapsed_gets_verdicts_too():
    table = finetuning(
        calibrated=lambda *_: (0.0, 1.0, 0.2, "periodic"),
        guarded=lambda _, seed: (1 + 0.01 * seed, 1.0, 0.2, "periodic"),
    )
    dynamics = table.assign(rollout="core", lambda_1_true=0.9)
    rows = judge_claims({"finetuning": table, "dynamics": dynamics}, VerdictSettings())
    assert {row["cause"] for row in rows} == {"6 of 6 models collapsed"}


@pytest.mark.parametrize(("lost", "verdict"), [(2, "reproduced"), (4, "inconclusive")])
def test_a_claim_on_mostly_collapsed_models_is_inconclusive_and_says_why(lost, verdict):
    table = finetuning(
        calibrated=lambda *_: (0.0, 1.0, 0.2, "chaotic"),
        guarded=lambda dataset, seed: (1 + 0.01 * seed + (dataset == "noisy"), 1.0, 0.2, "chaotic"),
    )
    starts = table.query("arm == 'calibrated'").sort_values(["dataset", "seed"])
    statuses = ["fixed point"] * lost + ["chaotic"] * (6 - lost)
    dynamics = starts.assign(rollout="core", lambda_1_true=0.9, status=statuses)
    row = judge_claims({"finetuning": table, "dynamics": dynamics}, VerdictSettings())[0]
    assert (row["collapsed"], row["verdict"]) == (lost, verdict)
    assert row["cause"] == ("4 of 6 models collapsed" if lost == 4 else None)
    assert row["sound_value"] == pytest.approx(1.015 if lost == 4 else 1.01 + 0.5 / 3)
