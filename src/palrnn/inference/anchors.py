"""An encoder's reading of the hidden states, given to a filter as further channels.

These anchors start the filter and keep it from losing the data. They come after a row's channels,
so that each value is still predicted from earlier ones alone, and they are no part of the evidence.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Trials, Values, WindowStack

# The share of a window's anchors that is enough to start its filter.
_START = 1 / 8


def anchors(factors: Factors, rows: Values) -> Float[Array, "time hidden"]:
    """NaN in a gap, and where the encoder has seen under half as many rows as it does at best."""
    assert factors.encoder
    seen = np.isfinite(rows[:, : (channels := factors.n_channels)]).any(axis=1)
    counts = np.cumsum(seen, dtype=int)
    counts = counts - np.r_[np.zeros(factors.encoder.span, int), counts][: len(rows)]
    is_known = seen & (2 * counts >= counts.max())
    return np.where(is_known[:, None], factors.encoded(rows)[:, channels:], np.nan)


def with_anchors(
    factors: Factors, windows: Trials | WindowStack, only_at_start: bool = False
) -> list[Values]:
    """The windows for `anchored(factors)`: the channels, any anchors, and the inputs."""
    if not factors.encoder:
        return list(windows)
    N, result = factors.n_channels, []
    for window in windows:
        own = anchors(factors, window)
        if only_at_start:
            known = np.flatnonzero(np.isfinite(own).any(axis=1))
            own[known[1 + int(_START * len(known)) :]] = np.nan
        result.append(np.c_[window[:, :N], own, window[:, N:]])
    return result


def anchored(factors: Factors) -> Factors:
    """The model that has the anchors for channels, in place of its encoder."""
    if not factors.encoder:
        return factors
    R = np.r_[factors.R, factors.encoder.error[factors.n_channels :]]
    return replace(factors, R=R, encoder=None)
