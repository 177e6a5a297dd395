"""The tables `verdicts` and `targets`, from the other tables alone.

Guarded fine-tuning's targets are against the calibrated ITF model of the same seed. A run that it
leaves without a score counts as the worst possible, and is never dropped.
"""

import operator
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import validate_call

from palrnn.settings.verdicts import TargetSettings, VerdictSettings
from palrnn.study.claims import change, judge_claims
from palrnn.study.tables import as_table, read_tables, write_table
from palrnn.support.seeds import generator

_RELATIONS = {"above": operator.gt, "below": operator.lt, "at most": operator.le}
_STATISTICS = {
    "evidence_gain": "median gain in nats a step",
    "gain_on_saem_full": "median gain in nats a step",
    "d_stsp": "median D_stsp",
    "d_stsp_ratio": "median ratio of D_stsp, after over before",
    "lambda_1_error": "median error of λ₁",
    "lambda_1_error_change": "median change in the error of λ₁",
    "lost_chaos": "share of the chaotic cores that stop being chaotic",
}


class Target(NamedTuple):
    name: str
    dataset: str
    runs: pd.DataFrame
    column: str
    relation: str
    bound: float


def judge_targets(
    finetuning: pd.DataFrame, settings: TargetSettings, confidence: float
) -> list[dict[str, Any]]:
    runs = finetuning[finetuning["arm"] == "guarded"].set_index(["dataset", "seed"])
    runs["gain_on_saem_full"] = change(finetuning, "log_evidence_per_step", "guarded", "saem_full")
    runs["lost_chaos"] = (runs["status"] != "chaotic").astype(float)
    has_rival = bool((finetuning["arm"] == "saem_full").any())
    # Where ITF itself left no model there is nothing to fine-tune, and so no pair.
    starts = finetuning[finetuning["arm"] == "calibrated"].set_index(["dataset", "seed"])
    runs = runs[starts["d_stsp"].reindex(runs.index).notna()].reset_index()
    return [
        _judge(target, settings.resamples, confidence)
        for target in _targets(runs, settings, has_rival)
        if len(target.runs)
    ]


def _targets(runs: pd.DataFrame, limits: TargetSettings, has_rival: bool) -> Iterator[Target]:
    def in_each(name: str, chosen: pd.DataFrame, *rule: Any) -> Iterator[Target]:
        return (Target(name, str(d), part, *rule) for d, part in chosen.groupby("dataset"))

    known = runs[runs.groupby("dataset")["lambda_1_error"].transform("count") > 0]
    noisy = runs[runs["observation_noise"] >= limits.noisy_from]
    quiet = runs[runs[["process_noise", "observation_noise"]].max(axis=1) <= limits.quiet_up_to]
    steady = known[known["process_noise"] <= limits.quiet_up_to]
    chaotic = runs[runs["status_before"] == "chaotic"]
    yield from in_each("evidence above calibrated", runs, "evidence_gain", "above", 0)
    if has_rival:
        yield from in_each("evidence above saem_full", runs, "gain_on_saem_full", "above", 0)
    yield from in_each("D_stsp no worse", runs, "d_stsp_ratio", "at most", 1)
    yield from in_each("D_stsp cut", noisy, "d_stsp_ratio", "at most", limits.noisy_d_stsp_ratio)
    yield from in_each("D_stsp small", quiet, "d_stsp", "at most", limits.quiet_d_stsp)
    yield Target("λ₁ no worse", "all", known, "lambda_1_error_change", "at most", 0)
    yield from in_each("λ₁ close", steady, "lambda_1_error", "at most", limits.quiet_lambda_1_error)
    yield Target("chaos kept", "all", chaotic, "lost_chaos", "below", limits.lost_chaos_share)


def _judge(target: Target, resamples: int, confidence: float) -> dict[str, Any]:
    worst = -np.inf if target.relation == "above" else np.inf
    runs = target.runs.assign(value=target.runs[target.column].astype(float).fillna(worst))
    by_seed = runs.pivot(index="seed", columns="dataset", values="value").to_numpy()
    summarise: Callable[..., Any] = np.nanmean if target.column == "lost_chaos" else np.nanmedian
    draws = generator("targets").integers(len(by_seed), size=(resamples, len(by_seed)))
    spread = summarise(by_seed[draws].reshape(resamples, -1), axis=1)
    tail = (1 - confidence) / 2
    low, high = np.quantile(spread, [tail, 1 - tail], method="inverted_cdf")
    value = summarise(by_seed)
    return {
        "target": target.name,
        "dataset": target.dataset,
        "statistic": _STATISTICS[target.column],
        "value": value,
        **({"ci_low": low, "ci_high": high} if len(by_seed) > 1 else {}),
        "seeds": len(by_seed),
        "criterion": f"{target.relation} {target.bound:g}",
        "met": bool(_RELATIONS[target.relation](value, target.bound)),
    }


@validate_call
def write_verdicts(
    sources: list[Path], files: list[Path], criteria: VerdictSettings, targets: TargetSettings
) -> None:
    tables = read_tables(sources)
    for path in files:
        if path.stem == "verdicts":
            rows = judge_claims(tables, criteria)
        else:
            rows = judge_targets(tables["finetuning"], targets, criteria.confidence)
        write_table(path, as_table(path.stem, rows))
