"""Noise-free runs of a model against noise-free truth. Every method is scored by this alone.

Each run is scored against its own stretch of the truth, and one that diverges fails the case. The
floor is the mean score of the three remaining stretches against the same four. One channel is
scored in delay coordinates, at the first lag where the true autocorrelation is under one half.

The grid ends where the true stretch ends, so an attractor that lies against a plane scores badly if
the model is a hair beyond it. The lenient score counts points within half a cell for the edge
cells.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from benchmarks.attractors.truth import Truth
from palrnn.analysis.distances import Grid, Mixture, reference_density
from palrnn.support.arrays import Array, Values
from palrnn.support.files import read_arrays, write_arrays

RUNS, ROWS, BURN_IN = 4, 50_000, 1_000
_BINS = 30
_DELAYS, _MOST_LAG = 3, 50
_STILL = 1e-3
_SHOWN = 6_000


@dataclass(frozen=True)
class FreeRuns:
    """In the data's units, NaN once diverged. Exponents are per row, and a mean over the runs."""

    values: Float[Array, "run time channel"]
    exponents: Float[Array, " exponent"]

    @classmethod
    def none(cls) -> Self:
        """Of a fit that gave no model."""
        return cls(np.empty((0, 0, 0)), np.empty(0))

    def save(self, path: Path) -> None:
        write_arrays(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_arrays(path))


@dataclass(frozen=True)
class Target:
    """One reference for each run. `lag` is that of the delay coordinates, or 0 for none."""

    references: Float[Array, "run time coordinate"]
    floor: float
    lag: int
    exponents: Float[Array, " axis"]

    def save(self, path: Path) -> None:
        write_arrays(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = read_arrays(path)
        floor, lag = float(saved["floor"]), int(saved["lag"])
        return cls(saved["references"], floor, lag, saved["exponents"])


def make_target(truth: Truth, scalar: bool) -> Target:
    """The floor is what the stretches that are neither recorded nor references score."""
    lag = delay_lag(truth.stretches[0, :, 0]) if scalar else 0
    stretches = np.array([delay_coordinates(stretch, lag) for stretch in truth.stretches[1:]])
    references, others = stretches[:RUNS], stretches[RUNS:]
    scores = [d.divergence(other) for d in map(_density, references) for other in others]
    return Target(references, float(np.mean(scores)), lag, truth.exponents)


def delay_lag(series: Float[Array, " time"]) -> int:
    """The first lag at which the autocorrelation is under one half."""
    x = series - series.mean()
    return next((lag for lag in range(1, _MOST_LAG) if x[lag:] @ x[:-lag] < x @ x / 2), _MOST_LAG)


def delay_coordinates(values: Values, lag: int) -> Values:
    if not lag:
        return values
    windows = np.lib.stride_tricks.sliding_window_view(values[:, 0], (_DELAYS - 1) * lag + 1)
    return windows[:, ::lag]


def score(runs: FreeRuns, target: Target) -> dict[str, Any]:
    """The measured columns of a row. One run that diverges, or comes to rest, sets the status."""
    row = {"floor": target.floor, **_leading("true_exponent", target.exponents)}
    if not runs.values.size:
        return {"status": "no model", **row}
    if not np.isfinite(runs.values).all():
        return {"status": "diverged", **row}
    seen = [delay_coordinates(values, target.lag) for values in runs.values]
    scores, lenient = np.transpose(list(map(_divergences, target.references, seen)))
    spread = target.references[0].std(axis=0)
    rests = any((np.ptp(v[-len(v) // 10 :], axis=0) < _STILL * spread).all() for v in seen)
    return {
        "status": "at rest" if rests else "moving",
        "d_stsp": np.mean(scores),
        "d_stsp_se": np.std(scores, ddof=1) / np.sqrt(len(scores)),
        "d_stsp_lenient": np.mean(lenient),
        **row,
        **_leading("exponent", runs.exponents),
    }


def excerpts(runs: FreeRuns, target: Target) -> Float[Array, "2 time coordinate"]:
    """The end of the first reference and of the first run, for the gallery."""
    truth = target.references[0, -_SHOWN:]
    run = delay_coordinates(runs.values[0], target.lag) if runs.values.size else truth * np.nan
    with np.errstate(over="ignore"):
        return np.array([truth, run[-_SHOWN:]], dtype=np.float32)


def _divergences(reference: Values, values: Values) -> tuple[float, float]:
    """D_stsp, and D_stsp if points within half a cell of the grid count for its edge cells.

    The grid ends where the reference does, so an attractor that lies against a plane loses much
    of its mass to a tiny shift. The second score shows where that is all that is wrong.
    """
    density = _density(reference)
    strict = density.divergence(values)
    if isinstance(density, Mixture):
        return strict, strict
    inside = np.clip(values, reference.min(axis=0), reference.max(axis=0))
    is_near = np.abs(values - inside) < np.ptp(reference, axis=0) / (2 * _BINS)
    return strict, density.divergence(np.where(is_near, inside, values))


def _density(reference: Values) -> Grid | Mixture:
    return reference_density(reference, len(reference), "auto", _BINS)


def _leading(name: str, exponents: Float[Array, " exponent"]) -> dict[str, float]:
    return {f"{name}_{rank}": float(value) for rank, value in enumerate(exponents[:2], 1)}
