"""One corrupted recording each: of a chaotic flow, of neurons that it drives, or of a control."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import palrnn
from benchmarks.attractors.scoring import ROWS as RUN_ROWS
from benchmarks.attractors.scoring import RUNS, FreeRuns, make_target, score
from benchmarks.attractors.truth import Truth
from benchmarks.chaos.controls import Control
from benchmarks.sensor.corruptions import Corrupted, Rng, corrupted
from palrnn.support.arrays import Values

ROWS, HELD_OUT_ROWS, CONTROL_ROWS = 20_000, 4_000, 5_000
_SPIKES, _TUNING = 0.5, 1.0  # A neuron's mean count, and the typical sd of its log rate.
Row = dict[str, Any]


class Flow:
    def __init__(self, truth: Truth, corruption: str, rng: Rng) -> None:
        recording = corrupted(truth.stretches[0], ROWS, corruption, rng)
        self.data, self.signal, self.corruption = _table(recording), recording.signal, corruption

    def scores(self, model: palrnn.Model) -> Row:
        smoothed = palrnn.smooth(model, self.data)
        errors = smoothed.mean - self.signal
        if self.corruption == "drift":  # No recording can tell a constant from the system's mean.
            errors -= errors.mean(axis=0)
        holds = np.mean(np.abs(errors) <= 1.96 * smoothed.sd, axis=0)
        return {"band_holds": holds.mean(), "worst_band_holds": holds.min()}


class Neurons:
    """A model's free runs are decoded from their log rates, with the true loadings."""

    def __init__(self, truth: Truth, neurons: int, rng: Rng) -> None:
        self.truth, clean = truth, truth.stretches[0]
        self.mean, self.scale, k = clean.mean(axis=0), clean.std(axis=0), clean.shape[1]
        self.loadings = rng.normal(0, _TUNING / np.sqrt(k), (k, neurons))
        drives = (clean[: ROWS + HELD_OUT_ROWS] - self.mean) / self.scale @ self.loadings
        self.bias = np.log(_SPIKES / np.exp(drives).mean(axis=0))
        self.rates = np.exp(drives + self.bias)
        self.data, self.held_out = np.split(rng.poisson(self.rates), [ROWS])

    def scores(self, model: palrnn.Model) -> Row:
        smoothed, found = palrnn.smooth(model, self.data), palrnn.evidence(model, self.held_out)
        row = {
            "band_holds": np.mean(np.abs(smoothed.mean - self.rates[:ROWS]) <= 1.96 * smoothed.sd),
            "gain_over_linear": found.log_evidence_per_step - found.linear_evidence_per_step,
        }
        try:
            runs = np.array([self._decoded(model, seed) for seed in range(RUNS)])
        except palrnn.Diverged:
            return row
        scores = score(FreeRuns(runs, np.empty(0)), make_target(self.truth, False))
        return row | {name: scores[name] for name in ("d_stsp", "floor")}

    def _decoded(self, model: palrnn.Model, seed: int) -> Values:
        drives = np.log(palrnn.generate(model, RUN_ROWS, seed=seed) + 1e-12) - self.bias
        return drives @ np.linalg.pinv(self.loadings) * self.scale + self.mean


def of_control(control: Control, corruption: str, rng: Rng) -> Row:
    clean = control.make(2 * CONTROL_ROWS, rng)
    table, started = _table(corrupted(clean, CONTROL_ROWS, corruption, rng)), time.process_time()
    answer = palrnn.lyapunov(table)
    row = {"cpu_seconds": time.process_time() - started, "sensor": "; ".join(answer.sensor)}
    return row | {"verdict": answer.verdict}


def _table(data: Corrupted) -> pd.DataFrame:
    return pd.DataFrame(data.values).add_prefix("x").assign(time=data.times)


def fitted(data: pd.DataFrame | Values, truth: Truth, out: Path) -> Row:
    started, fit = time.process_time(), palrnn.fit(data)
    row: Row = {"cpu_seconds": time.process_time() - started, "quality": fit.quality}
    row |= {"method": fit.method, "sensor": "; ".join(fit.sensor), "verdict": fit.dynamics}
    palrnn.save_model(fit.model, out)
    return row | {"exponent_ratio": fit.lyapunov[0] / truth.exponents[0]}
