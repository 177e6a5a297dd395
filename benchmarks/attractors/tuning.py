"""Choosing a peer's settings from the recording alone, the same way for every peer.

All candidates are fitted to the start of the recording, and ranked by their forecasts of the rest.
The best that stay bounded then run freely. The winner is the best forecaster among those whose run,
with noise added, is about as close to the recording as the closest.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from jaxtyping import Float, Int

from benchmarks.attractors.scoring import BURN_IN, ROWS, RUNS, FreeRuns
from palrnn.analysis.distances import Grid, Mixture
from palrnn.support.arrays import Array, Values
from palrnn.support.seeds import generator

VALIDATION = 0.15
_FORECASTS = 80
_TRIAL_ROWS = 20_000
_MOST_TRIED, _SHORTLIST = 24, 6
_BINS = {1: 30, 2: 20, 3: 12, 4: 8}

Origins = Int[Array, " run"]
Starts = Float[Array, "origin state"]
Runs = tuple[Float[Array, "run time channel"], Float[Array, "run time"]]


@dataclass(frozen=True)
class Recording:
    """Peers are told the noise level and whether the system is a map, which palrnn is not."""

    values: Values
    noise: float
    is_map: bool

    @property
    def split(self) -> int:
        """The first row that is held out."""
        return round((1 - VALIDATION) * len(self.values))

    @property
    def horizon(self) -> int:
        return 3 if self.is_map else 50

    @property
    def origins(self) -> Int[Array, " forecast"]:
        """Held-out rows that forecasts and free runs start from."""
        return np.linspace(self.split, len(self.values) - self.horizon - 1, _FORECASTS).astype(int)


@dataclass(frozen=True)
class Candidate:
    """`run(origins, rows, tangent)` goes on from the origins with those numbers.

    Values are in the recording's units. `tangent` adds each row's log growth of a perturbation.
    """

    settings: str
    run: Callable[[Origins, int, bool], Runs]


def choose(candidates: Iterable[Candidate], recording: Recording) -> Candidate:
    """The best forecaster of held-out rows, among those whose free run is about the best."""
    ranked = sorted(candidates, key=lambda candidate: forecast_error(candidate, recording))
    values = recording.values
    size = values.shape[1]
    density = Grid(values, _BINS[size]) if size in _BINS else Mixture(values)
    spread = recording.noise * values.std(axis=0) / np.hypot(1, recording.noise)
    noise = spread * generator("tuning").standard_normal((_TRIAL_ROWS, size))
    rows = BURN_IN + _TRIAL_ROWS
    trials = ((c, c.run(_starts(c, 1), rows, False)[0][0, BURN_IN:]) for c in ranked[:_MOST_TRIED])
    bounded = islice(((c, run) for c, run in trials if np.isfinite(run).all()), _SHORTLIST)
    scored = [(candidate, density.divergence(run + noise)) for candidate, run in bounded]
    best = min((score for _, score in scored), default=0.0)
    return next((c for c, score in scored if score <= 1.25 * best + 0.02), ranked[0])


def forecast_error(candidate: Candidate, recording: Recording) -> float:
    """The mean squared error in standard deviations, capped so that one escape is not all."""
    values, horizon = recording.values, recording.horizon
    forecasts = candidate.run(np.arange(_FORECASTS), horizon, False)[0]
    actual = values[recording.origins[:, None] + 1 + np.arange(horizon)]
    return float(np.fmin(((forecasts - actual) / values.std(axis=0)) ** 2, 4.0).mean())


def free_runs(candidate: Candidate) -> FreeRuns:
    values, growth = candidate.run(_starts(candidate, RUNS), BURN_IN + ROWS, True)
    return FreeRuns(values[:, BURN_IN:], np.array([growth[:, BURN_IN:].mean()]))


def _starts(candidate: Candidate, count: int) -> Origins:
    """Origins that do not escape at once come first: noise can put a row outside the basin."""
    origins = np.arange(0, _FORECASTS, 10)
    escapes = np.isnan(candidate.run(origins, BURN_IN, False)[0]).any(axis=(1, 2))
    return origins[np.argsort(escapes, kind="stable")[:count]]
