"""What a recording shows of its time scale and noise, before any model is fitted."""

from dataclasses import dataclass
from math import comb

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view

from palrnn.settings.dynamics import MAX_OVERSAMPLING
from palrnn.support.arrays import Array, ByChannel, ByTime, Trials, Values

_MOST_VALUES = 400_000
_MOST_ORDER = 4
_LEAST_NOISE = 1e-8
# The mean of min(χ², its 90% quantile), for one degree of freedom.
_CLIPPED_MEAN = 0.8313
# A channel with values in under this share of the rows has too few in succession to go by.
SPARSE, _FEW_PAIRS = 0.6, 0.2
_CLEAR_RISE = 0.1
_SLOW = 40
_SHORTEST_TURN = 6
# Default lengths in rows suit periods up to this one, and grow in proportion beyond it.
_USUAL_PERIOD = 200
FEWEST_PERIODS = 10


@dataclass(frozen=True, eq=False)
class TimeScale:
    """Times are in steps.

    Attributes:
        period: The time after which the series most resembles itself again. Where it never does,
            four correlation times, which is about the period of a sine that decorrelates as fast.
        correlation_time: The lag at which the autocorrelation, less the noise, falls to 1/e.
        is_periodic: Whether `period` is a peak of the autocorrelation.
        is_map: Whether successive rows are too far apart to lie on a smooth curve.
        noise: Each channel's variance of white observation noise. For a map this is only an upper
            bound, since its signal is as rough as noise.
        oversampling: How many times more finely than usual the data are sampled, and at least 1.
            Default lengths of runs, windows and histories are multiplied by it.
    """

    period: float
    correlation_time: float
    is_periodic: bool
    is_map: bool
    noise: Float[Array, " channel"]
    oversampling: float = 1.0

    def rows(self, usual: int) -> int:
        """The rows that span as much of the motion as `usual` ones do at usual sampling."""
        return round(usual * self.oversampling)

    @property
    def is_coarse_flow(self) -> bool:
        """Whether what looks like a map turns regularly over several steps, as a flow would."""
        return self.is_map and self.is_periodic and self.period >= _SHORTEST_TURN

    @property
    def is_stepwise(self) -> bool:
        """Whether the system itself is a map, and no flow that was sampled coarsely."""
        return self.is_map and not (self.is_coarse_flow and self.correlation_time > 1)


def time_scale(trials: Trials) -> TimeScale:
    """From the start of the data, if they are long. Missing values are skipped."""
    trials = first_rows(trials, max(_MOST_VALUES // trials[0].shape[1], 10_000))
    found = _time_scale(trials, white_noise(trials))
    if found.correlation_time >= _SLOW:
        # A drift may hide a rhythm, which then recurs before the series has even decorrelated.
        lag = round(found.correlation_time / _SLOW)
        changes = [trial[lag:] - trial[:-lag] for trial in trials if len(trial) > lag]
        fast = _time_scale(changes, found.noise, lag)
        if fast.is_periodic and not fast.is_map and fast.period < found.correlation_time:
            return fast
    return found


def _time_scale(trials: Trials, noise: Float[Array, " channel"], lag: int = 0) -> TimeScale:
    """With a `lag`, the trials hold changes over that many rows."""
    correlation = autocorrelation(trials, max(3, max(map(len, trials)) // 3)).mean(axis=1)
    if 1 < lag < len(correlation) - 1:
        # Changes of white noise are anticorrelated at their own lag, which is no rhythm.
        correlation[lag] = (correlation[lag - 1] + correlation[lag + 1]) / 2
    is_map = bool(correlation[1] < 0.2 or correlation[2] < 0.5 * correlation[1])
    # White noise adds to lag 0 alone.
    signal = correlation if is_map else np.r_[1.0, correlation[1:] / correlation[1]]
    fallen = np.flatnonzero(signal < 1 / np.e)
    correlation_time = float(max(fallen[0], 1) if fallen.size else len(signal))
    rows = sum(map(len, trials))
    peak = _recurrence(signal, rows, correlation_time)
    period = peak or 4 * correlation_time
    # A drift looks like one long period, which is no reason for long runs.
    oversampling = np.clip(min(period, rows / FEWEST_PERIODS) / _USUAL_PERIOD, 1, MAX_OVERSAMPLING)
    return TimeScale(period, correlation_time, bool(peak), is_map, noise, float(oversampling))


def autocorrelation(trials: Trials, lags: int) -> Float[Array, "lag channel"]:
    """Over the pairs of values that were both observed.

    In a sparse channel, lags with few pairs lie between their neighbours. Any other is 0.
    """
    mean = np.ma.masked_invalid(np.concatenate(trials)).mean(axis=0).filled(0.0)
    products, pairs = np.zeros((2, lags, len(mean)))
    for trial in trials:
        seen, reach = np.isfinite(trial), min(lags, len(trial))
        products[:reach] += _lagged_sums(np.where(seen, trial - mean, 0.0), reach)
        pairs[:reach] += _lagged_sums(seen.astype(float), reach)
    covariance = np.where(pairs > 0.5, products / np.maximum(pairs, 1), 0.0)
    for own, count in zip(covariance.T, pairs.T, strict=True):
        known = np.flatnonzero(count[1:] > _FEW_PAIRS * count[1:].max(initial=0)) + 1
        if known.size and count[0] < SPARSE * sum(map(len, trials)):
            own[1 : known[-1]] = np.interp(np.arange(1, known[-1]), known, own[known])
    return covariance / np.where(covariance[0] > 0, covariance[0], 1.0)


def _lagged_sums(values: Values, lags: int) -> Float[Array, "lag channel"]:
    size = 1 << (len(values) + lags).bit_length()
    return np.fft.irfft(np.abs(np.fft.rfft(values.T, size)) ** 2, size).T[:lags]


def first_rows(trials: Trials, most: int) -> Trials:
    before = np.cumsum([0, *map(len, trials)])
    return [trial[: most - n] for trial, n in zip(trials, before, strict=False) if n < most]


def white_noise(trials: Trials) -> Float[Array, " channel"]:
    """Differences of higher order hold less and less of a smooth signal, and all of the noise."""
    least = np.ma.masked_invalid(np.concatenate(trials)).var(axis=0).filled(1.0)
    for order in range(1, _MOST_ORDER + 1):
        differences = np.concatenate([np.diff(trial, order, axis=0) for trial in trials])
        for channel, column in enumerate(differences.T):
            if (squares := column[np.isfinite(column)] ** 2).size >= 10:
                own = _clipped_mean(squares) / comb(2 * order, order)
                least[channel] = min(least[channel], own)
    joined = np.concatenate(trials)
    if (is_sparse := np.isfinite(joined).mean(axis=0) < SPARSE).any():
        between = noise_between(np.arange(len(joined)), joined[:, is_sparse])
        least[is_sparse] = np.fmin(least[is_sparse], between)
    return np.maximum(least, _LEAST_NOISE)


def noise_between(times: ByTime, values: Values) -> ByChannel:
    """The same from divided differences, for values at any times. NaN where they are too few."""
    found = np.full(values.shape[1], np.nan)
    for channel, column in enumerate(values.T):
        seen = np.isfinite(column) & (np.diff(times, prepend=-np.inf) > 0)
        if seen.sum() < 10 + _MOST_ORDER:
            continue
        at, own = (sliding_window_view(part[seen], _MOST_ORDER + 1) for part in (times, column))
        apart = (at[:, :, None] - at[:, None]) / (at[:, -1] - at[:, 0])[:, None, None]
        weights = 1 / np.prod(apart + np.eye(_MOST_ORDER + 1), axis=2)
        found[channel] = _clipped_mean(np.vecdot(weights, own) ** 2 / np.vecdot(weights, weights))
    return found


def _clipped_mean(squares: ByTime) -> float:
    """Clipping keeps outliers and sharp spikes from counting as noise."""
    return float(np.minimum(squares, np.quantile(squares, 0.9)).mean() / _CLIPPED_MEAN)


def _recurrence(correlation: Float[Array, " lag"], rows: int, correlation_time: float) -> float:
    """The first peak that rises half as far as any does, or 0 if none stands out from chance."""
    rise = correlation - np.minimum.accumulate(correlation)
    # Bartlett's error of an autocorrelation, from the lags at which the series is still alike.
    chance = np.sqrt(2 * np.sum(correlation[: int(2 * correlation_time)] ** 2) / rows)
    rise = rise[: int(200 * correlation_time)]
    if rise.max() < max(_CLEAR_RISE, 7 * chance):
        return 0.0
    first = int(np.argmax(rise >= rise.max() / 2))
    # The peak ends where the correlation has lost a third of its rise again.
    after = rise[first:]
    ended = np.flatnonzero(after < np.maximum.accumulate(after) * 2 / 3)
    return float(first + np.argmax(after[: ended[0]])) if ended.size else 0.0
