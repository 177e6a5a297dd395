"""How far free runs are from a recording's attractor, in units of what chance alone would give."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from palrnn.dynamics.divergence import Grid, complete_rows
from palrnn.dynamics.scores import halves
from palrnn.recordings.embedding import Embedding
from palrnn.recordings.time_scale import TimeScale
from palrnn.support.arrays import Array, Trials, Values
from palrnn.support.seeds import generator

Points = Float[Array, "point axis"]

_AXES = 3
_MOST_BINS = 30
_LEAST_BLUR = 0.02
_LEAST_FLOOR = 0.03
_DRAWS = 50_021


class Yardstick:
    """D_stsp on a grid in at most three coordinates: principal components, or delays.

    `noise` is the variance that the recording has and a run lacks, so it is added to the runs.
    `blur` is added to both, so that an error in `noise` matters little.
    """

    def __init__(
        self, trials: Trials, scale: TimeScale, noise: Array, blur: Array | float = 0.0
    ) -> None:
        N = len(noise)
        wanted = 2 if scale.is_map else _AXES
        lag = 1 if scale.is_map else max(1, round(scale.correlation_time))
        self._embedding = Embedding(-(-wanted // N), min(lag, max(1, max(map(len, trials)) // 8)))
        self._blur = blur + _LEAST_BLUR**2 + np.zeros(N)
        self._noise = noise
        self._draws = generator("blur").standard_normal(_DRAWS)
        rows = self._rows([self._noisy(trial, self._blur) for trial in trials])
        self._axes = np.eye(rows.shape[1])
        if rows.shape[1] > _AXES:
            self._axes = np.linalg.eigh(np.cov(rows.T))[1][:, -_AXES:]
        self.points = rows @ self._axes
        self._bins = int(np.clip(len(rows) ** (1 / self._axes.shape[1]) * 0.85, 4, _MOST_BINS))
        self._grid = Grid(self.points, self._bins)
        first, second = (np.concatenate(half) for half in halves([self.points]))
        self.floor = (self._between(first, second) + self._between(second, first)) / 2

    def view(self, run: Values, has_noise: bool = False) -> Points:
        noisy = self._noisy(run, self._blur + (0 if has_noise else self._noise))
        return self._embedding.apply([noisy])[0] @ self._axes

    def distance(self, view: Points) -> float:
        return self._grid.divergence(view) if np.isfinite(view).all() else np.inf

    def excess(self, views: Sequence[Points]) -> float:
        """The runs' mean distance over its floor: about 1 for a true model, and inf if one diverged.

        The floor is the distance of one run, cut to the recording's length, from the next. It is
        at most that between the recording's halves, since a model's runs may disagree.
        """
        distance = float(np.mean([self.distance(view) for view in views]))
        if not np.isfinite(distance):
            return np.inf
        pairs = zip(views, [*views[1:], views[0]], strict=True)
        own = np.mean([self._between(one[: len(self.points)], other) for one, other in pairs])
        return distance / (min(float(own), self.floor) + _LEAST_FLOOR)

    def looks_gaussian(self) -> bool:
        """Whether a linear model's Gaussian is as near to the recording as its halves are."""
        law = self.points.mean(axis=0), np.atleast_2d(np.cov(self.points.T))
        draws = generator("gaussian").multivariate_normal(*law, max(len(self.points), 20_000))
        return self.distance(draws) < self.floor + _LEAST_FLOOR

    def _between(self, reference: Points, other: Points) -> float:
        return Grid(reference, self._bins).divergence(other)

    def _noisy(self, values: Values, variances: Array) -> Values:
        self._draws = np.roll(self._draws, values.size)
        return values + np.sqrt(variances) * np.resize(self._draws, values.shape)

    def _rows(self, trials: Trials) -> Points:
        """Complete rows, or if gaps leave few, all rows with their gaps bridged."""
        rows = np.concatenate(self._embedding.apply(trials))
        if len(complete := complete_rows(rows)) >= len(rows) / 10:
            return complete
        times = np.arange(len(rows))
        for column in rows.T:
            seen = np.isfinite(column)
            column[:] = np.interp(times, times[seen], column[seen]) if seen.any() else 0.0
        return rows
