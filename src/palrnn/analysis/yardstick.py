"""How far free runs are from a recording's attractor, in units of what chance alone would give."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from palrnn.analysis.distances import Cells, Grid, complete_rows
from palrnn.data.gaps import bridged
from palrnn.data.recording import Recording
from palrnn.data.time_scale import TimeScale
from palrnn.inference.lane_evidence import filter_in_lanes
from palrnn.model.dynamics import StateSpace
from palrnn.model.embedding import Embedding
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, ByChannel, Trials, Values
from palrnn.support.seeds import generator

_AXES = 3
_MOST_BINS, _RIM = 30, 0.001
_LEAST_BLUR = 0.02
_LEAST_FLOOR, _MOST_GAIN = 0.03, 15
_DRAWS = 50_021
_DENOISED_ROWS = 60_000
# A window is lost if its squared errors are this many times their variance.
_LOST = 2.0
# R may exceed the data's own noise by this factor, and by this much more.
_SLACK = 1.25, 5e-4
# No estimate from the data bounds coloured noise, so its variance may be at most this.
_MOST_COLOUR = 0.2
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
        seen = np.any([np.isfinite(trial).any(axis=0) for trial in trials], axis=0)
        self._kept = slice(None) if seen.all() or not seen.any() else seen
        self._embedding = Embedding(-(-wanted // len(noise[self._kept])), lag)
        self.noise, self._blur = noise, blur + _LEAST_BLUR**2
        rng = generator("blur")
        self._draws = rng.standard_normal(_DRAWS)
        rows = self._rows(
            [rng.normal(trial, np.sqrt(self._blur))[:, self._kept] for trial in trials]
        )
        self._law = rows.mean(axis=0), np.atleast_2d(np.cov(rows.T))
        self._axes = np.eye(rows.shape[1])
        if rows.shape[1] > _AXES:
            self._axes = np.linalg.eigh(self._law[1])[1][:, -_AXES:].T
        bins = int(np.clip(0.85 * len(rows) ** (1 / len(self._axes)), 4, _MOST_BINS))
        self._grid = grid = Grid((self._axes @ rows.T).T, bins, _RIM)
        first, second = np.array_split(grid.reference, 2)
        self.floor = (grid.between(second, first) + grid.between(first, second)) / 2
        periods, is_typical = len(rows) / scale.period, self.floor < HIGH_FLOOR
        self.shows_attractor = is_typical or periods > _FEW_PERIODS
        # A long run can come this much nearer than the halves are, and less so if they are unlike.
        self._most_gain = _MOST_GAIN if is_typical else np.clip(periods / _MOST_GAIN, 1, _MOST_GAIN)

    def cells(self, run: Values, noise: ByChannel | None = None) -> Cells:
        """`noise` replaces the variance that a run is usually given. A diverged run has none."""
        if not np.isfinite(run[-1]).all():
            return np.empty(0, int)
        spread = np.sqrt(self._blur + (self.noise if noise is None else noise))
        noisy = run + spread * np.resize(self._draws, run.shape)
        return self._locate(self._embedding.apply([noisy[:, self._kept]])[0])

    def distance(self, cells: Cells) -> float:
        return self._grid.between(cells) if len(cells) else np.inf

    def farthest(self) -> float:
        """The distance of a run that visits none of the recording's cells."""
        return self._grid.farthest()

    def excess(self, runs: Sequence[Cells]) -> float:
        """The runs' mean distance over its floor: about 1 for a true model.

        The floor is the distance of one run, cut to the recording's length, from the next. It is
        at most that between the recording's halves, since a model's runs may disagree. Halves
        that are far more unlike than runs are show a recording that is not typical of its system.
        """
        distance = float(np.mean([self.distance(run) for run in runs]))
        if not np.isfinite(distance):
            return np.inf
        if not self.shows_attractor:  # Runs that came nearer would only copy the transient.
            return distance / self.floor
        own = [
            self._grid.between(other, run[: len(self._grid.reference)])
            for run, other in zip(runs, [*runs[1:], runs[0]], strict=True)
        ]
        floor = np.clip(np.mean(own), self.floor / self._most_gain, self.floor)
        return distance / (float(floor) + _LEAST_FLOOR)

    def looks_gaussian(self, rival: float) -> bool:
        """Whether a linear model's Gaussian is within the floor, and about as near as `rival`."""
        count = max(len(self._grid.reference), 20_000)
        draws = generator("gaussian").multivariate_normal(*self._law, count, check_valid="ignore")
        return self.distance(self._locate(draws)) < min(self.floor, 2 * rival) + _LEAST_FLOOR

    def _locate(self, rows: Float[Array, "time coordinate"]) -> Cells:
        return self._grid.cells((self._axes @ rows.T).T)

    def _rows(self, trials: Trials) -> Float[Array, "time coordinate"]:
        """Complete rows, or if gaps leave few, all rows with their gaps bridged."""
        rows = np.concatenate(self._embedding.apply(trials))
        complete = complete_rows(rows)
        return complete if len(complete) >= len(rows) / 10 else bridged(rows)


def denoised_yardstick(
    model: StateSpace, recording: Recording, scale: TimeScale
) -> Yardstick | None:
    """The recording as the filter's fast path denoises it, which measures noise-free runs finely.

    It is None if the model has no fast path. It is None too if the model takes more for noise than
    the data show, or mostly loses them: the filter would draw the data onto its own attractor.
    """
    if not isinstance(factors := model.dynamics, Factors):
        return None
    if (_SLACK[0] * scale.noise + _SLACK[1] < factors.R).any():
        return None
    if (factors.noise_variance - factors.R > _MOST_COLOUR).any():
        return None
    N, windows = factors.n_channels, recording.windows(_DENOISED_ROWS, scale)
    means, variances = [], []
    for part, window in zip(filter_in_lanes(factors, windows), windows, strict=True):
        settled = min(len(window) // 8, 100)
        surprise = (part.innovations**2 / part.innovation_variances)[settled:]
        if factors.n_states > N and not np.nansum(surprise) <= _LOST * np.isfinite(surprise).sum():
            continue
        means.append(np.where(np.isnan(window[:, :N]), np.nan, part.means[:, :N])[settled:])
        variances.append(part.variances[settled:, :N])
    if 2 * len(means) < len(windows):
        return None
    error = np.median(np.concatenate(variances), axis=0)
    if not np.isfinite(error).all():
        return None
    # Process noise thickens the attractor by about what it adds in one correlation time.
    wander = np.minimum(factors.Q[:N] * scale.correlation_time, 0.02)
    return Yardstick(means, scale, noise=error + wander, blur=error + wander)
