from pathlib import Path

import pytest
import yaml

from palrnn.study.config import Study, VerifySettings
from palrnn.study.merging import SEED_TABLES
from palrnn.study.plan import Plan
from palrnn.study.tables import paired, read_tables
from palrnn.study.verification import compare, narrowed
from palrnn.support.errors import InputError

PUBLISHED = Path(__file__).parents[2] / "results/published"
WHOLE = Study(**yaml.safe_load((PUBLISHED / "provenance/config.yaml").read_bytes()))
NOISY = "arm == 'calibrated' and rollout == 'stochastic'"


@pytest.fixture(scope="module")
def tables():
    whole = read_tables([PUBLISHED / f"tables/{name}.csv" for name in (*SEED_TABLES, "finetuning")])
    chosen = "dataset == 'p0.1_o0.3' and seed == 0 and tau == 16"
    return {name: table.query(chosen) for name, table in whole.items()}


def outcomes(tables, *changes):
    """Those that are not exact, once each (table, rows, assignment) has changed one row."""
    changed = dict(tables)
    for name, rows, assignment in changes:
        changed[name] = table = changed[name].copy()
        first = table.query(rows)[:1]
        table.loc[first.index] = first.eval(assignment)
    return sorted(compare(tables, changed).query("outcome != 'exact'")["outcome"])


def test_equal_tables_are_exact_in_every_row(tables):
    assert list(compare(tables, tables)["outcome"]) == ["exact"] * sum(map(len, tables.values()))


@pytest.mark.parametrize(
    "change",
    [
        ("runs", "arm == 'baseline'", "loss = loss * 1.0001"),
        ("runs", "arm == 'guarded'", "r = r * 1.0001"),
        ("curvature", "arm == 'calibrated'", "gap = gap + gap_se / 10"),
        ("dynamics", "arm == 'calibrated'", "lambda_1 = lambda_1 + lambda_1_se / 10"),
        ("dynamics", NOISY, "d_stsp = d_stsp + 12 * d_stsp_se"),
        ("dynamics", NOISY, "d_stsp_floor = 2 * d_stsp_floor"),
        ("dynamics", "arm == 'guarded'", "lambda_1 = lambda_1 + 12 * lambda_1_se"),
        ("dynamics", "arm == 'guarded'", "status = 'other'"),
        ("finetuning", "arm == 'saem_full'", "evidence_gain = evidence_gain * 1.001"),
    ],
)
def test_a_changed_number_is_a_mismatch(tables, change):
    assert outcomes(tables, change) == ["mismatch"]


def test_an_ablation_that_ends_at_another_model_is_unchecked_and_no_other_arm_is():
    table = read_tables([PUBLISHED / "tables/dynamics.csv"])["dynamics"]
    table = table.query("dataset == 'p0.3_o0.3' and tau == 16 and seed == 1 and rollout == 'core'")
    for arm, expected in ("ablation_first_order", "unchecked"), ("evidence_fit", "mismatch"):
        change = "dynamics", f"arm == '{arm}'", "d_stsp = d_stsp + 12 * d_stsp_se"
        assert outcomes({"dynamics": table}, change) == [expected]


def test_changes_that_were_taken_from_printed_numbers_are_exact(tables):
    printed = paired(tables["evidence"], tables["dynamics"], 16)
    printed = printed.reindex(columns=tables["finetuning"].columns)
    assert set(compare(tables, tables | {"finetuning": printed})["outcome"]) == {"exact"}
    gain = "finetuning", "arm == 'saem_full_calibrated'", "evidence_gain = evidence_gain + 5e-8"
    assert outcomes(tables, gain) == []


@pytest.mark.parametrize(
    ("arm", "nats", "expected"),
    [
        ("evidence_fit", 0.00005, ["mismatch", "within errors"]),
        ("evidence_fit", 0.005, ["unchecked", "within errors"]),
        ("guarded", 0.0005, ["unchecked", "within errors"]),
        ("evidence_fit", 5, ["mismatch", "unchecked"]),
        ("calibrated", 0.005, ["mismatch", "mismatch"]),
    ],
)
def test_a_fit_that_finds_another_optimum_is_judged_by_its_evidence(tables, arm, nats, expected):
    rows, evidence = f"arm == '{arm}'", "log_evidence_per_step"
    distance = "dynamics", rows, "d_stsp = d_stsp + 20 * d_stsp_se"
    moved = "evidence", rows, f"{evidence} = {evidence} + {nats}"
    assert outcomes(tables, distance, moved) == expected


def test_what_rounding_can_change_is_held_to_its_error(tables):
    assert outcomes(tables, ("dynamics", NOISY, "d_stsp = d_stsp + d_stsp_se")) == ["within errors"]
    drift = "dynamics", "arm == 'guarded'", "d_stsp = d_stsp + d_stsp_se"
    noise = "runs", "arm == 'guarded'", "r = r * 1.001"
    assert outcomes(tables, drift, noise) == ["unchecked", "within errors"]


def test_a_number_whose_error_is_zero_may_differ_only_in_another_model(tables):
    gap = "curvature", "arm == 'evidence_fit'", "gate_entropy = gate_entropy * 1.001"
    drift = "dynamics", "arm == 'evidence_fit'", "d_stsp = d_stsp + d_stsp_se"
    assert outcomes(tables, gap) == ["mismatch"]
    assert "mismatch" not in outcomes(tables, gap, drift)


def test_a_lost_or_added_row_or_table_is_a_mismatch(tables):
    shorter = tables | {"evidence": tables["evidence"][1:]}
    without = {name: table for name, table in tables.items() if name != "matrices"}
    for sides in [(tables, shorter), (shorter, tables), (tables, without)]:
        assert list(compare(*sides)["outcome"]).count("mismatch") == 1


@pytest.mark.parametrize(("regime", "has_ablations"), [((0.1, 0.1), True), ((0.1, 0.3), False)])
def test_the_chosen_part_has_the_published_data_arms_and_settings(regime, has_ablations):
    study = narrowed(WHOLE, [0, 11], VerifySettings(regime=regime, seed=11, taus=[64]))
    assert (study.regimes, study.seeds, study.taus) == ([regime], [11], [16, 64])
    part, whole = Plan(study), Plan(WHOLE)
    (dataset,) = part.datasets
    assert part.model_stages(dataset, True) == whole.model_stages(dataset, True)
    assert (part.has_ablations, part.system("seed11").seed) == (has_ablations, 11)
    assert all(tuning == whole.tunings[stage] for stage, tuning in part.tunings.items())


def test_only_what_was_published_is_chosen():
    study = narrowed(WHOLE, [5], VerifySettings())
    assert study.seeds == [5] and study.regimes[0] in WHOLE.regimes
    with pytest.raises(InputError, match=r"verify\.seed: 7 is not among 0, 1"):
        narrowed(WHOLE, [0, 1], VerifySettings(seed=7))
