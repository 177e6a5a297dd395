"""How well the free runs of equations follow a recording, for a short while and in the long run."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from palrnn.analysis.attractors import thinned
from palrnn.analysis.distances import MIN_ROWS, reference_density
from palrnn.fitting.equations.evidence import Observed, Tracking
from palrnn.support.arrays import Array, Values
from palrnn.support.seeds import generator

Paths = Float[Array, "time channel run"]
_ORIGINS, _RUNS, _PERIODS, _STEPS = 128, 32, 30, (400, 4_000)
_APART, _FAR, _MOST_ERROR, _BLOCKS = 1e-7, 30, 4.0, 8
_STEPS_IN_A_PERIOD = 100
_CHAOTIC, _STILL, _SHRUNK = 0.5, 0.02, 0.95


class Origins(NamedTuple):
    """Rows spread over the recording, which each have `horizon` more in their trial."""

    rows: Int[Array, " run"]
    horizon: int

    @classmethod
    def of(cls, data: Observed, horizon: int) -> "Origins":
        trial = np.cumsum(data.is_first)
        horizon = max(1, min(horizon, int(np.bincount(trial).max()) // 3))
        rows = np.flatnonzero(trial[horizon:] == trial[:-horizon])
        return cls(rows[np.linspace(0, len(rows) - 1, _ORIGINS).astype(int)], horizon)

    def errors(self, runs: Paths, data: Observed) -> Float[Array, " time"]:
        """The mean squared distance from the denoised data up to each step, in their variances."""
        ahead = self.rows + np.arange(1, self.horizon + 1)[:, None]
        away = (runs - data.signal[:, ahead].swapaxes(0, 1)) / data.signal.std(axis=1)[:, None]
        each = np.fmin(np.mean(away**2, axis=1), _MOST_ERROR).mean(axis=1)
        return np.cumsum(each) / np.arange(1, self.horizon + 1)


def short_runs(tracking: Tracking, origins: Origins) -> Paths:
    x, data, runs = tracking.path[:, origins.rows], tracking.data, []
    for step in range(origins.horizon):
        x = tracking.field.step(x, data.inputs[:, origins.rows + step])
        runs.append(x[: len(data.signal)])
    return np.array(runs)


@dataclass(frozen=True, eq=False)
class LongRuns:
    """`values` holds the second half of each run. `exponent` is per step."""

    values: Float[Array, "run time channel"]
    dynamics: str
    exponent: float
    exponent_se: float
    d_stsp: float = np.nan
    d_stsp_floor: float = np.nan


def long_runs(tracking: Tracking, period: float, seed: int) -> LongRuns:
    """From states along the recording, with the inputs of their trials over and over.

    Each run has a twin close by, whose distance gives the largest Lyapunov exponent.
    """
    data, scale, rng = tracking.data, tracking.scale[:, None], generator("equations", seed)
    rows = np.tile(np.linspace(0, len(data.values) - 1, _RUNS).astype(int), 2)
    trial = np.cumsum(data.is_first) - 1
    firsts, lengths = np.flatnonzero(data.is_first)[trial[rows]], np.bincount(trial)[trial[rows]]
    field, is_constant, stride = tracking.field, data.constant_inputs, 1
    if (
        field.dt
        and is_constant.all()
        and (stride := max(1, round(period / _STEPS_IN_A_PERIOD))) > 1
    ):
        field = replace(field, dt=stride * field.dt).fine_enough(tracking.path, data.inputs)
        field, stride = (field, stride) if field.substeps < min(stride, 16) else (tracking.field, 1)
    x, steps = tracking.path[:, rows], int(np.clip(_PERIODS * period / stride, *_STEPS))
    x[:, _RUNS:] += _APART * scale * rng.standard_normal((len(x), _RUNS))
    values, growth = np.empty((steps, len(data.signal), _RUNS)), np.empty((steps, _RUNS))
    for step in range(steps):
        x = field.step(x, data.inputs[:, firsts + (rows - firsts + step) % lengths])
        away = x[:, _RUNS:] - x[:, :_RUNS]
        growth[step] = np.sqrt(np.sum((away / scale) ** 2, axis=0)) / _APART + 1e-12
        x[:, _RUNS:], values[step] = (
            x[:, :_RUNS] + away / growth[step],
            x[: values.shape[1], :_RUNS],
        )
    late, growth = values[steps // 2 :].transpose(2, 0, 1), np.log(growth[steps // 2 :])
    signal = data.signal.T
    scaled = (late - signal.mean(axis=0)) / signal.std(axis=0)
    if not (np.abs(scaled) < _FAR).all():
        return LongRuns(late, "diverged", np.nan, np.nan)
    condition = np.unique(data.inputs[is_constant][:, rows[:_RUNS]].T, axis=0, return_inverse=True)[
        1
    ]
    groups = [condition.ravel() == number for number in range(condition.max() + 1)]
    kinds = {_dynamics(scaled[own], growth[:, own], not is_constant.all()) for own in groups}
    rates = growth.mean(axis=0) / stride if len(groups) == 1 else np.full(_RUNS, np.nan)
    found = " or ".join(sorted(kinds)), float(rates.mean()), float(rates.std(ddof=1) / _RUNS**0.5)
    if kinds == {"fixed point"}:
        return LongRuns(late, *found)
    return LongRuns(late, *found, *_distances(signal, np.concatenate(late)))


def _dynamics(
    runs: Float[Array, "run time channel"], growth: Float[Array, "time run"], is_driven: bool
) -> str:
    """Perturbations must grow in both halves, which a cycle's changes of speed do not give."""
    totals = np.array([half.sum(axis=0) for half in np.array_split(growth, 2)])
    if (totals.mean(axis=1) - 2 * totals.std(axis=1) / np.sqrt(len(runs)) > _CHAOTIC).all():
        return "chaotic"
    early, end = (np.median(half.std(axis=1).max(axis=1)) for half in np.array_split(runs, 2, 1))
    comes_to_rest = end < max(_STILL, _SHRUNK * early)
    return "driven" if is_driven else "fixed point" if comes_to_rest else "periodic"


def _distances(signal: Values, runs: Values) -> tuple[float, float]:
    """Each half of the data against as many rows of the runs, and against the other half."""
    if (rows := min(len(signal) // 2, len(runs))) < MIN_ROWS:
        return np.nan, np.nan
    blocks = np.array_split(signal, _BLOCKS)
    halves = [thinned(np.concatenate(blocks[first::2]), rows) for first in (0, 1)]
    densities = [reference_density(half, rows, "auto", 30) for half in halves]
    floors = [one.divergence(other) for one, other in zip(densities, halves[::-1], strict=True)]
    scores = [one.divergence(thinned(runs, rows)) for one in densities]
    return float(np.mean(scores)), float(np.mean(floors))
