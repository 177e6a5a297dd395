"""Making gaps of glitches, and filling gaps for estimates that cannot skip them."""

import numpy as np

from palrnn.support.arrays import Values

_LEAST_GLITCH = 0.5
_GLITCH_OVER_USUAL, _GLITCH_OVER_NEIGHBOURS = 5, 4


def without_glitches(values: Values) -> Values:
    """A standardised smooth signal, with NaN where one or two values leap far from it."""
    result = values.copy()
    for column in result.T:
        if (seen := np.flatnonzero(np.isfinite(column))).size < 7:
            continue
        around = np.lib.stride_tricks.sliding_window_view(np.pad(column[seen], 3, "reflect"), 7)
        low, middle, high = np.sort(around).T[2:5]
        leap = np.abs(column[seen] - middle)
        usual = max(_LEAST_GLITCH, _GLITCH_OVER_USUAL * np.quantile(leap, 0.9))
        column[seen[leap > np.maximum(usual, _GLITCH_OVER_NEIGHBOURS * (high - low))]] = np.nan
    return result


def bridged(values: Values) -> Values:
    """With straight lines across gaps, and zeros for a channel that has no value at all."""
    result, times = values.copy(), np.arange(len(values))
    for channel in np.flatnonzero(np.isnan(values).any(axis=0)):
        seen = np.isfinite(values[:, channel])
        filled = np.interp(times, times[seen], values[seen, channel]) if seen.any() else 0.0
        result[:, channel] = filled
    return result
