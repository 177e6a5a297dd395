"""The two committed tables: a row for each dataset, and the scores over them."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from palrnn.support.seeds import generator

_RESAMPLES = 1_000
Score = Callable[[pd.DataFrame], float]


def case_table(answers: list[Path], peer: Path) -> pd.DataFrame:
    rows = [_row(answer) for path in answers for answer in json.loads(path.read_bytes())]
    table = pd.DataFrame(rows).merge(pd.read_json(peer), on="name", how="left")
    return table.sort_values(["family", "name"])


def _row(answer: dict[str, Any]) -> dict[str, Any]:
    """Exponents are per row. An end that the data do not bound is infinite."""
    true, found, intervals = (answer.pop(key) for key in ("exponents", "found", "intervals"))
    ends = [(-np.inf if a is None else a, np.inf if b is None else b) for a, b in intervals]
    low, high = ends[0] if ends else (-np.inf, np.inf)
    others = [pair for pair in zip(true[1:], ends[1:], strict=False) if np.isfinite(pair[1]).any()]
    return answer | {
        "true_exponent": true[0] if true else np.nan,
        "exponent": found[0] if found else np.nan,
        "low": low,
        "high": high,
        "others": len(others),
        "others_held": sum(a <= value <= b for value, (a, b) in others),
        "others_open": sum(int(np.isinf(pair).any()) for _, pair in others),
    }


def summary_table(cases: pd.DataFrame) -> pd.DataFrame:
    """Standard errors come from resampling whole systems, whose datasets are not independent."""
    rows = []
    for name, own, score in _scores(cases):
        systems, rng = list(own.groupby("system").indices.values()), generator("chaos summary")
        draws = rng.integers(len(systems), size=(_RESAMPLES, len(systems)))
        again = [score(own.iloc[np.concatenate([systems[n] for n in draw])]) for draw in draws]
        error = np.ptp(np.quantile(again, [0.1587, 0.8413], method="nearest")) / 2
        rows.append({"score": name, "value": score(own), "se": error, "datasets": len(own)})
    return pd.DataFrame(rows)


def _scores(cases: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, Score]]:
    def called(verdict: str) -> Score:
        return lambda own: (own["verdict"] == verdict).mean()

    def holds(own: pd.DataFrame) -> float:
        return float(own["true_exponent"].between(own["low"], own["high"]).mean())

    def half_width(own: pd.DataFrame) -> float:
        return float(((own["high"] - own["low"]) / 2 / own["true_exponent"]).median())

    def error(column: str) -> Score:
        return lambda own: (own[column] / own["true_exponent"] - 1).abs().fillna(np.inf).median()

    def ratio(above: str, below: str) -> Score:
        return lambda own: own[above].sum() / own[below].sum()

    chaotic, controls = cases[cases["kind"] == "chaotic"], cases[cases["kind"] != "chaotic"]
    bounded = chaotic[np.isfinite(chaotic["low"])]
    easy = bounded[~bounded["scalar"] & (bounded["noise"] <= 0.1)]
    yield "chaotic, and called so", chaotic, called("chaotic")
    yield "chaotic, and called undecided", chaotic, called("undecided")
    yield "not chaotic, but called so", controls, called("chaotic")
    yield "not chaotic, and named rightly", controls, lambda own: (own.verdict == own.kind).mean()
    yield "largest exponent: interval holds", bounded, holds
    yield "largest exponent: median half-width", bounded, half_width
    yield "largest exponent: median half-width, all channels, noise to 10%", easy, half_width
    yield "other exponents: interval holds", bounded, ratio("others_held", "others")
    yield "other exponents: one end is open", bounded, ratio("others_open", "others")
    for name, own in (("", chaotic), (", one channel", chaotic[chaotic["scalar"]])):
        for column in ("exponent", "rosenstein", "eckmann"):
            method = "palrnn" if column == "exponent" else f"nolds, {column.capitalize()}"
            yield f"median error{name}: {method}", own, error(column)
    banded, timed = (cases.dropna(subset=key) for key in ("band_coverage", "fit_cpu_seconds"))
    yield "forecast bands hold", banded, lambda own: own["band_coverage"].mean()
    yield "CPU time in default fits", timed, ratio("cpu_seconds", "fit_cpu_seconds")
