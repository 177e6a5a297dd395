"""How far free runs are from a recording's attractor, in units of what chance alone would give."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from palrnn.analysis.divergence import PSEUDO_COUNT, complete_rows
from palrnn.data.embedding import Embedding
from palrnn.data.gaps import bridged
from palrnn.data.time_scale import TimeScale
from palrnn.support.arrays import Array, ByChannel, Trials, Values
from palrnn.support.seeds import generator

Cells = Int[Array, " time"]
"""The cell of a grid in which each step of a run lies."""

_AXES = 3
_MOST_BINS = 30
_LEAST_BLUR = 0.02
_LEAST_FLOOR = 0.03
_DRAWS = 50_021
HIGH_FLOOR, _FEW_PERIODS = 2.0, 40


class Yardstick:
    """D_stsp on a grid in at most three coordinates: principal components, or delays.

    `noise` is the variance that the recording has and a run lacks, so it is added to the runs.
    `blur` is added to both, so that an error in `noise` matters little. `floor` is the distance
    between the recording's halves. If those differ much and hold few periods, the recording may be
    one long transient, and `shows_attractor` is false.
    """

    def __init__(
        self, trials: Trials, scale: TimeScale, noise: ByChannel, blur: ByChannel | float = 0.0
    ) -> None:
        wanted = 2 if scale.is_map else _AXES
        lag = 1 if scale.is_map else max(1, round(scale.correlation_time))
        lag = min(lag, max(1, max(map(len, trials)) // 8))
        self._embedding = Embedding(-(-wanted // len(noise)), lag)
        self._noise, self._blur = noise, blur + _LEAST_BLUR**2
        rng = generator("blur")
        self._draws = rng.standard_normal(_DRAWS)
        rows = self._rows([rng.normal(trial, np.sqrt(self._blur)) for trial in trials])
        self._law = rows.mean(axis=0), np.atleast_2d(np.cov(rows.T))
        self._axes = np.eye(rows.shape[1])
        if rows.shape[1] > _AXES:
            self._axes = np.linalg.eigh(self._law[1])[1][:, -_AXES:].T
        self._bins = int(np.clip(0.85 * len(rows) ** (1 / len(self._axes)), 4, _MOST_BINS))
        self._low, self._high = np.quantile(self._axes @ rows.T, [0.001, 0.999], 1, keepdims=True)
        self._recorded = self._locate(rows)
        self._shares = self._count(self._recorded)
        first, second = map(self._count, np.array_split(self._recorded, 2))
        self.floor = (_divergence(first, second) + _divergence(second, first)) / 2
        self.shows_attractor = self.floor < HIGH_FLOOR or len(rows) > _FEW_PERIODS * scale.period

    def cells(self, run: Values, noise: ByChannel | None = None) -> Cells:
        """`noise` replaces the variance that a run is usually given. A diverged run has none."""
        if not np.isfinite(run[-1]).all():
            return np.empty(0, int)
        spread = np.sqrt(self._blur + (self._noise if noise is None else noise))
        noisy = run + spread * np.resize(self._draws, run.shape)
        return self._locate(self._embedding.apply([noisy])[0])

    def distance(self, cells: Cells) -> float:
        return _divergence(self._shares, self._count(cells)) if len(cells) else np.inf

    def farthest(self) -> float:
        """The distance of a run that visits none of the recording's cells."""
        return float(self._shares @ np.log(self._shares * len(self._recorded) / PSEUDO_COUNT))

    def excess(self, runs: Sequence[Cells]) -> float:
        """The runs' mean distance over its floor: about 1 for a true model.

        The floor is the distance of one run, cut to the recording's length, from the next. It is
        at most that between the recording's halves, since a model's runs may disagree.
        """
        distance = float(np.mean([self.distance(run) for run in runs]))
        if not np.isfinite(distance):
            return np.inf
        if not self.shows_attractor:  # Runs that came nearer would only copy the transient.
            return distance / self.floor
        own = [
            _divergence(self._count(run[: len(self._recorded)]), self._count(other))
            for run, other in zip(runs, [*runs[1:], runs[0]], strict=True)
        ]
        return distance / (min(float(np.mean(own)), self.floor) + _LEAST_FLOOR)

    def looks_gaussian(self, rival: float) -> bool:
        """Whether a linear model's Gaussian is within the floor, and about as near as `rival`."""
        count = max(len(self._recorded), 20_000)
        draws = generator("gaussian").multivariate_normal(*self._law, count, check_valid="ignore")
        return self.distance(self._locate(draws)) < min(self.floor, 2 * rival) + _LEAST_FLOOR

    def _locate(self, rows: Float[Array, "time coordinate"]) -> Cells:
        """Outliers must not stretch the grid, so a rim of cells takes all that lies beyond it."""
        places = self._axes @ rows.T
        places -= self._low
        places *= self._bins / np.maximum(self._high - self._low, 1e-9)
        places = np.floor(np.clip(places, -1, self._bins, out=places), out=places) + 1
        return ((self._bins + 2.0) ** np.arange(len(places)) @ places).astype(np.intp)

    def _count(self, cells: Cells) -> Float[Array, " cell"]:
        counts = np.bincount(cells, minlength=(self._bins + 2) ** len(self._axes)) + PSEUDO_COUNT
        return counts / counts.sum()

    def _rows(self, trials: Trials) -> Float[Array, "time coordinate"]:
        """Complete rows, or if gaps leave few, all rows with their gaps bridged."""
        rows = np.concatenate(self._embedding.apply(trials))
        complete = complete_rows(rows)
        return complete if len(complete) >= len(rows) / 10 else bridged(rows)


def _divergence(reference: Float[Array, " cell"], other: Float[Array, " cell"]) -> float:
    return float(reference @ np.log(reference / other))
