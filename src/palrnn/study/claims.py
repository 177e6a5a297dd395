"""The paper's claims and ours, each as statistics with an interval over seeds.

Runs that share a seed share their initial weights, so they are averaged first: seeds are the
independent units. The intervals cover the data only if each seed has its own.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from palrnn.settings.verdicts import VerdictSettings
from palrnn.study.arms import ARMS, EVIDENCE_FIT, kind_of, varied_arms
from palrnn.study.columns import WEIGHTINGS

_JUDGED = ("value", "ci_low", "ci_high", "verdict")
_RUN = ["dataset", "tau", "seed"]
_LIFELESS = ("fixed point", "diverged")


class Check(NamedTuple):
    """Holds if the mean of `values`, which are indexed by seed, is above `bound` (or below).

    A failed run's value is infinite if its direction is known, and otherwise NaN.
    """

    claim: str
    test: str
    statistic: str
    values: pd.Series
    bound: float
    above: bool = True


def judge_claims(
    tables: Mapping[str, pd.DataFrame], criteria: VerdictSettings
) -> list[dict[str, Any]]:
    """Each on all runs, and again on those that did not collapse."""
    sound = {check.test: check for check in _checks(without_collapsed(tables), criteria)}
    return [
        _both_ways(check, sound.get(check.test), criteria.confidence)
        for check in _checks(tables, criteria)
    ]


def _both_ways(check: Check, sound: Check | None, confidence: float) -> dict[str, Any]:
    row, runs = judge(check, confidence), len(check.values)
    again = judge(sound, confidence) if sound else {"verdict": "inconclusive"}
    row["collapsed"] = collapsed = runs - (len(sound.values) if sound else 0)
    row |= {f"sound_{key}": again.get(key, np.nan) for key in _JUDGED}
    row["cause"] = None
    if collapsed > runs / 2:
        row |= {"verdict": "inconclusive", "cause": f"{collapsed} of {runs} models collapsed"}
    return row


def _checks(tables: Mapping[str, pd.DataFrame], criteria: VerdictSettings) -> list[Check]:
    checks = [
        *(_toy(tables["toy"], criteria) if "toy" in tables else ()),
        *(_gap(tables["curvature"], criteria) if "curvature" in tables else ()),
        *(_control(tables["control"], criteria) if "control" in tables else ()),
        *_finetuning(tables["finetuning"], criteria),
        *_guarded(tables["finetuning"], criteria),
        *_evidence_fit(tables["finetuning"], criteria),
        *_ablations(tables["finetuning"], criteria),
    ]
    return [check for check in checks if len(check.values)]


def judge(check: Check, confidence: float) -> dict[str, Any]:
    values = check.values.astype(float)
    usable = values[np.isfinite(values)]
    # A failed run counts as far from the bound as the furthest other run. If nothing says on which
    # side, it counts against the claim.
    furthest = (usable - check.bound).abs().max()
    side = np.sign(values).fillna(-1 if check.above else 1)
    values = values.where(np.isfinite(values), check.bound + side * furthest).dropna()
    by_seed = values.groupby(level="seed").mean()
    reach = stats.t.ppf((1 + confidence) / 2, len(by_seed) - 1) * by_seed.sem()
    low, high = by_seed.mean() - reach, by_seed.mean() + reach
    holds, fails = low > check.bound, high < check.bound
    if not check.above:
        holds, fails = fails, holds
    return {
        "claim": check.claim,
        "test": check.test,
        "statistic": check.statistic,
        "value": by_seed.mean(),
        "ci_low": low,
        "ci_high": high,
        "seeds": len(by_seed),
        "left_out": len(check.values) - len(usable),
        "criterion": f"{'above' if check.above else 'below'} {check.bound + 0:.3g}",
        "verdict": "reproduced" if holds else "not reproduced" if fails else "inconclusive",
    }


def change(
    finetuning: pd.DataFrame, column: str, arm: str, start: str, failed: float = np.nan
) -> pd.Series:
    """`arm` minus `start`, for each dataset and seed of `arm`; empty if either was not run."""
    runs = finetuning.loc[finetuning["arm"] == arm, ["dataset", "seed"]]
    wide = finetuning.merge(runs).pivot(index=["dataset", "seed"], columns="arm", values=column)
    wide = wide.astype(float).fillna(failed)
    return wide[arm] - wide[start] if {arm, start} <= set(wide) else pd.Series(dtype=float)


def _toy(toy: pd.DataFrame, criteria: VerdictSettings) -> Iterator[Check]:
    toy = toy.assign(log10_trace_observed=_log10(toy["trace_observed"]))
    least = criteria.least_toy_change
    for column, rises in (("gate_entropy", True), ("mir", True), ("log10_trace_observed", False)):
        wide = toy.pivot_table(index="seed", columns="gate_noise", values=column, dropna=False)
        yield Check(
            "toy",
            f"{column} {'rises' if rises else 'falls'}",
            f"{column} at gate noise {wide.columns[-1]:g} minus at {wide.columns[0]:g}",
            wide.iloc[:, -1] - wide.iloc[:, 0],
            least if rises else -least,
            rises,
        )


def _gap(curvature: pd.DataFrame, criteria: VerdictSettings) -> Iterator[Check]:
    calibrated = curvature[curvature["arm"] == "calibrated"].set_index("seed")
    least = criteria.least_gap
    for weighting in WEIGHTINGS:
        runs = calibrated[calibrated["weighting"] == weighting]
        yield Check("gap", f"positive, {weighting}", "gap in decades, all τ", runs["gap"], least)
        for tau, gaps in runs.groupby("tau")["gap"]:
            yield Check("gap", f"positive, {weighting}, τ = {tau}", "gap in decades", gaps, least)
        yield _trend(runs, "gap", f"grows with gate entropy, {weighting}")
        lead = runs["switching_gap"] - runs["conditional_gap"]
        statistic = "switching part minus conditional part in decades, all τ"
        yield Check("gap", f"mostly due to switching, {weighting}", statistic, lead, 0)
    # The switching part is the same under every weighting, and cannot be negative.
    switching, least = runs["switching_gap"], criteria.least_switching_gap
    yield Check("gap", "switching loses information", "−log10(1 − MIR), all τ", switching, least)
    yield _trend(runs, "switching_gap", "switching part grows with gate entropy")


def _control(control: pd.DataFrame, criteria: VerdictSettings) -> Iterator[Check]:
    for weighting in WEIGHTINGS:
        gaps = control[control["weighting"] == weighting].set_index("seed")["gap"]
        test = f"positive without gates, {weighting}"
        yield Check("gap", test, "gap in decades", gaps, criteria.least_gap)


def _trend(runs: pd.DataFrame, column: str, test: str) -> Check:
    """Regress across datasets within each τ, since τ moves both quantities."""
    statistic = f"slope of {column} on gate entropy within τ, in decades a bit"
    if runs["dataset"].nunique() < 2:
        return Check("gap", test, statistic, runs[column].iloc[:0], 0)
    usable = runs.dropna(subset=[column, "gate_entropy"]).set_index("tau", append=True)
    usable = usable[["gate_entropy", column]].astype(float)
    centred = usable - usable.groupby(level=["seed", "tau"]).transform("mean")
    sums = centred.mul(centred["gate_entropy"], axis=0).groupby(level="seed").sum()
    slopes = (sums[column] / sums["gate_entropy"]).reindex(runs.index)
    return Check("gap", test, statistic, slopes.where(runs[column].notna().to_numpy()), 0)


def _finetuning(table: pd.DataFrame, criteria: VerdictSettings) -> Iterator[Check]:
    yield _evidence("finetuning", table, "saem_calib", "baseline", criteria)
    for arm, start in (("saem_full", "baseline"), ("saem_full_calibrated", "calibrated")):
        yield _evidence("finetuning", table, arm, start, criteria)
        yield from _dynamics("finetuning", table, arm, start, criteria, degrades=True)


def _guarded(table: pd.DataFrame, criteria: VerdictSettings) -> Iterator[Check]:
    for rival in ("calibrated", "saem_full", "saem_full_calibrated"):
        yield _evidence("guarded", table, "guarded", rival, criteria)
    yield from _dynamics("guarded", table, "guarded", "calibrated", criteria, degrades=False)


def _evidence_fit(table: pd.DataFrame, criteria: VerdictSettings) -> Iterator[Check]:
    for rival in ("calibrated", "guarded"):
        yield _evidence(EVIDENCE_FIT, table, EVIDENCE_FIT, rival, criteria)
    yield from _dynamics(EVIDENCE_FIT, table, EVIDENCE_FIT, "calibrated", criteria, degrades=False)


def _ablations(table: pd.DataFrame, criteria: VerdictSettings) -> Iterator[Check]:
    """A variant of SAEM faces the paper's claim again. Any other faces the arm that it varies."""
    for arm, varied in varied_arms(table).items():
        if kind_of(varied) == "saem":
            start = ARMS[varied].parent
            yield _evidence("ablation", table, arm, start, criteria)
        else:
            start = varied
            shared = table.merge(table.loc[table["arm"] == arm, ["dataset", "seed"]])
            yield _evidence("ablation", shared, varied, arm, criteria)
        yield from _dynamics("ablation", table, arm, start, criteria, degrades=True)


def _evidence(
    claim: str, table: pd.DataFrame, arm: str, start: str, criteria: VerdictSettings
) -> Check:
    gain = change(table, "log_evidence_per_step", arm, start, -np.inf)
    test = f"{arm} gains evidence on {start}"
    return Check(claim, test, "paired gain in nats a step", gain, criteria.least_evidence_gain)


def _dynamics(
    claim: str, table: pd.DataFrame, arm: str, start: str, criteria: VerdictSettings, degrades: bool
) -> Iterator[Check]:
    verb = "degrades" if degrades else "keeps"
    ratio = change(table.assign(d_stsp=_log10(table["d_stsp"])), "d_stsp", arm, start, np.inf)
    statistic = f"log10 of D_stsp over that of {start}, paired"
    margin = float(np.log10(criteria.d_stsp_margin))
    yield Check(claim, f"{arm} {verb} D_stsp", statistic, ratio, margin, degrades)
    known = table[table.groupby("dataset")["lambda_1_error"].transform("count") > 0]
    if len(known):
        growth = change(known, "lambda_1_error", arm, start, np.inf)
        statistic = f"error of λ₁ minus that of {start}, paired"
        yield Check(
            claim, f"{arm} {verb} λ₁", statistic, growth, criteria.lambda_1_margin, degrades
        )


def _log10(values: pd.Series) -> pd.Series:
    return np.log10(values.astype(float).where(values > 0))


def without_collapsed(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """A run has collapsed if its calibrated model rests or diverges, or lacks its system's chaos.

    What fine-tuning does to a model is a result, and so never takes a run out.
    """
    if "dynamics" not in tables:
        return dict(tables)
    starts = tables["dynamics"].query("arm == 'calibrated' and rollout == 'core'")
    is_chaotic_system = starts["lambda_1_true"].astype(float) > 0
    is_alive = starts["status"].notna() & ~starts["status"].isin(_LIFELESS)
    is_sound = is_alive & (~is_chaotic_system | (starts["status"] == "chaotic"))
    collapsed = pd.MultiIndex.from_frame(starts.loc[~is_sound, _RUN])
    return {
        name: table[~pd.MultiIndex.from_frame(table[_RUN]).isin(collapsed)]
        if {*_RUN} <= set(table)
        else table
        for name, table in tables.items()
    }
