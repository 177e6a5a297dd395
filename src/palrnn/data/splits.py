"""Holding out the end of a recording."""

from itertools import pairwise

import numpy as np

from palrnn.support.arrays import Trials, Values


def split_in_time(trials: Trials, *shares: float) -> list[list[Values]]:
    """The start of the data, then one part for each share, in order.

    Shares count rows that hold a value. The trials are taken one after another, and the one in
    which a cut falls is divided.
    """
    seen = np.cumsum(np.concatenate([~np.isnan(trial).all(axis=1) for trial in trials]))
    held_out = np.cumsum(shares[::-1])[::-1]
    cuts = np.searchsorted(seen, seen[-1] - np.rint(held_out * seen[-1]), side="right")
    edges = [0, *cuts, len(seen)]
    offsets = np.cumsum([0, *(len(trial) for trial in trials)])
    parts = []
    for start, stop in pairwise(edges):
        pieces = (
            trial[max(start - offset, 0) : max(stop - offset, 0)]
            for trial, offset in zip(trials, offsets, strict=False)
        )
        parts.append([piece for piece in pieces if len(piece)])
    return parts


def split_each(trials: Trials, *shares: float) -> list[list[Values]]:
    """The same cuts within each trial, so that every part has each trial's conditions."""
    each = [split_in_time([trial], *shares) for trial in trials]
    return [[piece for own in part for piece in own] for part in zip(*each, strict=True)]
