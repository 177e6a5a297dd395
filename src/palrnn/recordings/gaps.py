"""Filling gaps, for estimates that cannot skip them."""

import numpy as np

from palrnn.support.arrays import Values


def bridged(values: Values) -> Values:
    """With straight lines across gaps, and zeros for a channel that has no value at all."""
    result, times = values.copy(), np.arange(len(values))
    for channel in np.flatnonzero(np.isnan(values).any(axis=0)):
        seen = np.isfinite(values[:, channel])
        filled = np.interp(times, times[seen], values[seen, channel]) if seen.any() else 0.0
        result[:, channel] = filled
    return result
