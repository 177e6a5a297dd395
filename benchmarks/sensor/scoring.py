"""One corrupted recording each: of a chaotic flow, of neurons that it drives, or of a control."""

import time
from typing import Any

import numpy as np
import pandas as pd

import palrnn
from benchmarks.attractors.scoring import ROWS as RUN_ROWS
from benchmarks.attractors.scoring import RUNS, FreeRuns, make_target, score
from benchmarks.attractors.truth import Truth
from benchmarks.chaos.controls import Control
from benchmarks.sensor.corruptions import Corrupted, Rng, corrupted
from palrnn.results.fit import Fit
from palrnn.support.arrays import Values

ROWS, HELD_OUT_ROWS, CONTROL_ROWS = 20_000, 4_000, 5_000
_SPIKES, _TUNING = 0.5, 1.0  # A neuron's mean count, and the typical sd of its log rate.
Row = dict[str, Any]


def of_flow(truth: Truth, corruption: str, rng: Rng) -> Row:
    data = corrupted(truth.stretches[0], ROWS, corruption, rng)
    fit, row = _fitted(table := _table(data), truth)
    smoothed = palrnn.smooth(fit.model, table)
    errors = smoothed.mean - data.signal
    if corruption == "drift":  # No recording can tell a constant from the system's own mean.
        errors -= errors.mean(axis=0)
    return row | {"band_holds": float(np.mean(np.abs(errors) <= 1.96 * smoothed.sd))}


def of_neurons(truth: Truth, neurons: int, rng: Rng) -> Row:
    """A model's free runs are decoded from their log rates, with the true loadings."""
    clean = truth.stretches[0]
    mean, scale, k = clean.mean(axis=0), clean.std(axis=0), clean.shape[1]
    loadings = rng.normal(0, _TUNING / np.sqrt(k), (k, neurons))
    drives = (clean[: ROWS + HELD_OUT_ROWS] - mean) / scale @ loadings
    bias = np.log(_SPIKES / np.exp(drives).mean(axis=0))
    counts = rng.poisson(rates := np.exp(drives + bias))
    fit, row = _fitted(counts[:ROWS], truth)
    smoothed = palrnn.smooth(fit.model, counts[:ROWS])
    row["band_holds"] = float(np.mean(np.abs(smoothed.mean - rates[:ROWS]) <= 1.96 * smoothed.sd))
    found = palrnn.evidence(fit.model, counts[ROWS:])
    row["gain_over_linear"] = found.log_evidence_per_step - found.linear_evidence_per_step
    try:
        runs = (palrnn.generate(fit.model, RUN_ROWS, seed=seed) for seed in range(RUNS))
        states = [(np.log(run + 1e-12) - bias) @ np.linalg.pinv(loadings) for run in runs]
    except palrnn.Diverged:
        return row
    scores = score(
        FreeRuns(np.array(states) * scale + mean, np.empty(0)), make_target(truth, False)
    )
    return row | {name: scores[name] for name in ("d_stsp", "floor")}


def of_control(control: Control, corruption: str, rng: Rng) -> Row:
    clean = control.make(2 * CONTROL_ROWS, rng)
    table, started = _table(corrupted(clean, CONTROL_ROWS, corruption, rng)), time.process_time()
    answer = palrnn.lyapunov(table)
    row = {"cpu_seconds": time.process_time() - started, "sensor": "; ".join(answer.sensor)}
    return row | {"verdict": answer.verdict}


def _table(data: Corrupted) -> pd.DataFrame:
    return pd.DataFrame(data.values).add_prefix("x").assign(time=data.times)


def _fitted(data: pd.DataFrame | Values, truth: Truth) -> tuple[Fit, Row]:
    started, fit = time.process_time(), palrnn.fit(data)
    row: Row = {"cpu_seconds": time.process_time() - started, "quality": fit.quality}
    row |= {"method": fit.method, "sensor": "; ".join(fit.sensor), "verdict": fit.dynamics}
    return fit, row | {"exponent_ratio": fit.lyapunov[0] / truth.exponents[0]}
