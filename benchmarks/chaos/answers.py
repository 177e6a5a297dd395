"""What `palrnn.lyapunov` says of one dataset, and how its forecast bands then hold."""

import time
from dataclasses import asdict
from typing import Any

import numpy as np

import palrnn
from benchmarks.chaos.cases import Case
from palrnn.support.arrays import Values
from palrnn.systems.simulation import simulate

_ORIGINS, _RUNS, _HISTORY = 8, 200, 1_500
_LYAPUNOV_TIMES, _LEVEL = 2, 0.95


def warm_up() -> None:
    """Loads the compiled kernels, which the first dataset would otherwise pay for."""
    palrnn.fit(simulate("lorenz63", 2_000, 0.0, 0.1, 0))


def answered(case: Case, values: Values, future: Values, with_fit: bool) -> dict[str, Any]:
    """`with_fit` also times a default fit."""
    started = time.process_time()
    result = palrnn.lyapunov(values)
    row = asdict(case) | {"cpu_seconds": time.process_time() - started}
    row |= {"verdict": result.verdict, "found": result.exponents, "intervals": result.intervals}
    if with_fit:
        started = time.process_time()
        palrnn.fit(values)
        row["fit_cpu_seconds"] = time.process_time() - started
    if case.kind == "chaotic" and result.model:
        horizon = min(int(np.ceil(_LYAPUNOV_TIMES / case.exponents[0])), len(future) // 2)
        if horizon:
            row["band_coverage"] = _coverage(result.model, values, future, horizon)
    return row


def _coverage(model: palrnn.Model, values: Values, future: Values, horizon: int) -> float:
    whole, held = np.r_[values, future], []
    for origin in np.linspace(len(values), len(whole) - horizon, _ORIGINS).astype(int):
        past, truth = whole[origin - _HISTORY : origin], whole[origin : origin + horizon]
        try:
            band = palrnn.forecast(model, past, horizon=horizon, members=_RUNS, level=_LEVEL)
        except palrnn.Diverged:
            held.append(0.0)
            continue
        held.append(np.mean((band.lower <= truth) & (truth <= band.upper)))
    return float(np.mean(held))
