"""Rough states from the data alone: smoothed channels, and delay coordinates for hidden states."""

import numpy as np
from jaxtyping import Float, Int

from palrnn.data.time_scale import SPARSE, TimeScale
from palrnn.support.arrays import Array, Trials, Values

_TAPS = 13
_WIDTHS = 0.5 * 1.5 ** np.arange(14)
States = Float[Array, "time state"]


def rough_states(trials: Trials, scale: TimeScale, hidden: int, span: float) -> list[States]:
    """States for each trial, with NaN where the data say too little."""
    if not scale.is_map:
        trials = _smoothed(trials, scale)
    if not hidden:
        return list(trials)
    if scale.is_map:
        shifts = -np.arange(1, hidden + 1)
    else:
        reach = max(span * scale.correlation_time / 2, hidden / 2 + 0.5)
        reach = min(reach, max(map(len, trials)) / 4)
        shifts = np.unique(np.rint(np.linspace(-reach, reach, max(_TAPS, hidden + 2)))).astype(int)
    return _with_delays(trials, shifts, hidden)


def _smoothed(trials: Trials, scale: TimeScale) -> list[Values]:
    """With the kernel of least estimated error (Mallows' Cp), which channels have in common."""
    joined = np.concatenate([np.r_[trial, np.full_like(trial[:3], np.nan)] for trial in trials])
    sample, risks = joined[:8_000], []
    widths = _WIDTHS[: max(1, np.searchsorted(_WIDTHS, scale.correlation_time / 2))]
    for width in widths:
        kernel = _kernel(width)
        squares = np.nan_to_num(sample - _smooth(sample, kernel)) ** 2
        seen = np.isfinite(sample).mean(axis=0)
        # A sparse value stands in for the missing ones around it too.
        weight = np.where(seen < SPARSE, np.minimum(kernel.max(), seen), kernel.max() * seen)
        risks.append(np.sum(squares.mean(axis=0) + 2 * weight * scale.noise))
    kernel = _kernel(widths[np.argmin(risks)])
    return [_smooth(trial, kernel) for trial in trials]


def _kernel(width: float) -> Float[Array, " lag"]:
    """A Gaussian, corrected so that it leaves parabolas as they are."""
    lags = np.arange(-np.ceil(4 * width), np.ceil(4 * width) + 1) / width
    kernel = (3 - lags**2) * np.exp(-(lags**2) / 2)
    return kernel / kernel.sum()


def _smooth(values: Values, kernel: Float[Array, " lag"]) -> Values:
    """Gaps that are short beside the kernel are bridged."""
    reach, times, result = len(kernel) // 2, np.arange(len(values)), np.full_like(values, np.nan)
    for channel, column in enumerate(values.T):
        if (seen := np.flatnonzero(np.isfinite(column))).size < 2:
            continue
        bridged = np.pad(np.interp(times, seen, column[seen]), reach, "reflect", reflect_type="odd")
        gap = np.interp(times, seen, np.gradient(seen), left=np.inf, right=np.inf)
        known = np.isfinite(column) | (gap <= max(reach / 2, 3, 2 * np.median(np.diff(seen))))
        result[known, channel] = np.convolve(bridged, kernel, "valid")[known]
    return result


def _with_delays(trials: Trials, shifts: Int[Array, " delay"], hidden: int) -> list[States]:
    """Add the leading principal components of what the delays hold beyond the present."""
    reach = np.abs(shifts).max()
    delayed = []
    for trial in trials:
        padded = np.pad(trial, [(reach, reach), (0, 0)], constant_values=np.nan)
        delayed.append(np.hstack([padded[reach + s :][: len(trial)] for s in shifts]))
    present, delays = np.concatenate(trials), np.concatenate(delayed)
    known = np.isfinite(delays).all(axis=1) & np.isfinite(present).all(axis=1)
    if known.sum() <= hidden:
        return [np.full((len(trial), trial.shape[1] + hidden), np.nan) for trial in trials]
    weights = np.linalg.lstsq(present[known], delays[known])[0]
    rest = delays - present @ weights
    variances, axes = np.linalg.eigh(rest[known].T @ rest[known] / known.sum())
    axes = (axes / np.sqrt(np.maximum(variances, 1e-8)))[:, ::-1]
    added = np.pad(rest @ axes[:, :hidden], [(0, 0), (0, max(hidden - len(variances), 0))])
    return np.split(np.c_[present, added], np.cumsum([len(trial) for trial in trials])[:-1])
