"""What a small network is taught, and how its free runs are compared with the teacher's."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

from palrnn.analysis.attractors import Attractor
from palrnn.analysis.distances import Grid, Mixture, reference_density
from palrnn.analysis.exponents import core_statuses, free_run, free_runs, worst_status
from palrnn.analysis.runs import run_orbit, start_in_basin
from palrnn.analysis.scores import mean_and_error
from palrnn.data.time_scale import TimeScale, time_scale
from palrnn.model.almost_linear import AlmostLinear
from palrnn.model.model import Model
from palrnn.model.sensor import DirectSensor
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Array, Values
from palrnn.support.seeds import generator

MOST_D_STSP, MOST_EXPONENT_ERROR = 0.5, 0.1
_RUNS, _MORE_RUNS, _BINS, _AXES, _MOST_TAUGHT = 4, 28, 30, 3, 4
# A short run's empty cell counts as so many visits. An exponent of 0 is met within so much a turn.
_EMPTY, _LEAST_GROWTH = 0.01, 0.1
_BLUR, _LEAST_VARIANCE = 0.03, 1e-4
_FOR_THE_EXPONENT, _FOR_THE_SPEED = 3.0, 2.0


class _Shown(NamedTuple):
    dynamics: AlmostLinear
    sensor: DirectSensor


class Match(NamedTuple):
    """Long noise-free runs against the teacher's. The exponent is per step."""

    status: str
    d_stsp: float
    d_stsp_se: float
    exponent: float
    exponent_se: float
    excess: float
    """The larger of the two errors, each as a share of its bound. Up to 1 the runs are kept."""


@dataclass(frozen=True, eq=False)
class Teacher:
    """`runs` hold what is taught: the `channels`, and then any hidden states that they need."""

    runs: list[Values]
    channels: int
    status: str
    exponent: float
    exponent_se: float
    settings: DynamicsSettings

    @classmethod
    def of(cls, model: Model, attractor: Attractor) -> Self:
        settings = DynamicsSettings(exponents=1).oversampled(model.metadata.oversampling)
        own, k, states = model.dynamics, model.n_observed, attractor.states
        starts = states[np.linspace(0, len(states) - 1, _RUNS).astype(int)]
        starts = starts + 1e-6 * np.arange(_RUNS)[:, None]  # Or they would repeat one another.
        (exponent,), (error,) = mean_and_error(
            np.array([free_run(model, start, settings).exponents for start in starts])
        )
        wanted = min(max(k, _AXES, min(own.dimension, _MOST_TAUGHT)), own.n_states)
        mean, reading = states.mean(axis=0), _hidden_reading(states, k, wanted - k)
        runs = []
        for start in starts:
            whole = run_orbit(
                model, start, settings.burn_in + settings.steps, keep_states=True
            ).states
            assert whole is not None
            runs.append(np.c_[whole[:, :k], (whole - mean) @ reading][settings.burn_in :])
        return cls(runs, k, attractor.kind, exponent, error, settings)

    @cached_property
    def scale(self) -> TimeScale:
        return time_scale([self.runs[0][:, : self.channels]])

    @property
    def turn(self) -> float:
        """The rows of one swing. A period may span many."""
        return min(self.scale.period, 6 * self.scale.correlation_time)

    @property
    def tau(self) -> int:
        """The interval at which a network is forced."""
        return max(1, round(self.turn / 3))

    def coordinates(self, values: Values) -> Values:
        """Fewer than three channels are joined by earlier values of the first."""
        lag, values = (
            1 if self.scale.is_map else round(self.turn / 6) or 1,
            values[:, : self.channels],
        )
        lags = lag * np.arange(1, _AXES - self.channels + 1)
        last = lags.max(initial=0)
        places = np.column_stack([values[last:], *(values[last - n : -n, 0] for n in lags)])
        return places if self.status == "chaotic" else places + self._blur[: len(places)]

    @cached_property
    def _blur(self) -> Values:
        """A cycle has no width, so without this the least offset would miss all of its cells."""
        return generator("blur").normal(0, _BLUR, (len(self.runs[0]), max(self.channels, _AXES)))

    @cached_property
    def _densities(self) -> list[Grid | Mixture]:
        places = map(self.coordinates, self.runs)
        return [reference_density(own, len(own), "auto", _BINS) for own in places]

    @cached_property
    def floor(self) -> float:
        pairs = zip(self._densities, [*self.runs[1:], self.runs[0]], strict=True)
        return float(np.mean([one.divergence(self.coordinates(run)) for one, run in pairs]))

    @property
    def bound(self) -> float:
        return max(MOST_D_STSP, 2 * self.floor)

    @property
    def tolerance(self) -> float:
        return MOST_EXPONENT_ERROR * max(abs(self.exponent), _LEAST_GROWTH / self.turn)

    def _exponent_error(self, exponent: float) -> float:
        return abs(exponent - self.exponent) / self.tolerance * MOST_EXPONENT_ERROR

    def match(self, network: AlmostLinear, seed: int) -> Match:
        """Its runs start as those of `generate` do. Some more, and shorter, look for traps."""
        student = _Shown(network, DirectSensor(np.ones(self.channels)))
        starts = np.array([start_in_basin(student, seed + n) for n in range(_RUNS + _MORE_RUNS)])
        runs = list(free_runs(student, starts[:_RUNS], self.settings))
        ends = core_statuses(student, starts[_RUNS:], self.settings.steps // 10)
        traps = [end for end in ends if end in ("diverged", "fixed point")]
        if (status := worst_status([*(run.status for run in runs), *traps])) == "diverged":
            return Match(status, np.nan, np.nan, np.nan, np.nan, np.inf)
        pairs = zip(self._densities, runs, strict=True)
        scores = [(one.divergence(self.coordinates(r.values)), r.exponents[0]) for one, r in pairs]
        (d_stsp, exponent), errors = mean_and_error(np.array(scores))
        excess = max(d_stsp / self.bound, self._exponent_error(exponent) / MOST_EXPONENT_ERROR)
        excess += status != self.status
        return Match(status, d_stsp, errors[0], exponent, errors[1], excess)

    @cached_property
    def _grids(self) -> list[tuple[list[int], Grid, Float[Array, " cell"]]]:
        """Over three coordinates each, with the share of the teacher's rows in each cell."""
        places = np.concatenate(list(map(self.coordinates, self.runs)))
        groups = np.resize(
            np.arange(places.shape[1]), (-(-places.shape[1] // _AXES), _AXES)
        ).tolist()
        grids = [Grid(places[:, axes], _BINS) for axes in groups]
        shares = [np.bincount(grid.reference) / len(places) for grid in grids]
        return list(zip(groups, grids, shares, strict=True))

    def misfit(self, values: Values, exponent: float) -> float:
        """A quick stand-in for `match` from one short run, which keeps the speed of motion too."""
        places, divergences = self.coordinates(values), []
        for axes, grid, shares in self._grids:
            used = np.flatnonzero(shares)
            visits = np.bincount(grid.cells(places[:, axes]), minlength=len(shares))[used] + _EMPTY
            divergences.append(shares[used] @ np.log(shares[used] * len(places) / visits))
        errors = self._exponent_error(exponent), abs(self._speed(values) / self._own_speed - 1)
        return float(
            np.mean(divergences) + np.minimum(errors, 1) @ [_FOR_THE_EXPONENT, _FOR_THE_SPEED]
        )

    def _speed(self, values: Values) -> float:
        lag, values = round(self.turn / 12) or 1, values[:, : self.channels]
        return float(np.sqrt(np.mean((values[lag:] - values[:-lag]) ** 2)))

    @cached_property
    def _own_speed(self) -> float:
        return float(np.mean(list(map(self._speed, self.runs))))


def _hidden_reading(
    states: Float[Array, "time state"], k: int, count: int
) -> Float[Array, "state taught"]:
    """The leading principal components of what the first `k` states leave open of the others."""
    centred = states - states.mean(axis=0)
    reading = np.eye(states.shape[1])[:, k:]
    reading[:k] = -np.linalg.lstsq(centred[:, :k], centred[:, k:])[0]
    if not count:
        return reading[:, :0]
    sizes, axes = np.linalg.eigh(np.atleast_2d(np.cov((centred @ reading).T)))
    kept = (np.arange(len(sizes)) >= len(sizes) - count) & (sizes > _LEAST_VARIANCE)
    return reading @ axes[:, kept] / np.sqrt(sizes[kept])
