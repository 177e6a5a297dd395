"""Cutting trials into windows that never cross a boundary."""

import logging

import numpy as np
from jaxtyping import Float, Int

from palrnn.support.arrays import Array, Trials, WindowStack
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
MIN_WINDOW = 2


def choose_length(trials: Trials, wanted: int) -> int:
    """`wanted`, or the longest window that trials holding half of the data can fill."""
    lengths = np.sort([len(trial) for trial in trials])[::-1]
    if not lengths.size or lengths[0] < MIN_WINDOW:
        raise InputError(f"the data are too short: a trial needs at least {MIN_WINDOW} steps")
    typical = lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)]
    length = min(wanted, max(int(typical), MIN_WINDOW))
    if length < wanted:
        logger.warning("The data are too short for windows of %d steps: using %d", wanted, length)
    # By length and not by number, since these trials may be only a part of the user's.
    if short := [str(len(trial)) for trial in trials if len(trial) < length]:
        logger.warning(
            "Trials shorter than the window of %d steps are not used: %d, with lengths %s",
            length,
            len(short),
            ", ".join(short[:10]) + (", …" if len(short) > 10 else ""),
        )
    return length


class Windows:
    """The windows of up to `wanted` steps that lie within one trial and are not empty."""

    def __init__(self, trials: Trials, wanted: int) -> None:
        self.length = choose_length(trials, wanted)
        self.values = np.concatenate(trials).astype(np.float64, copy=False)
        ends = np.cumsum([len(trial) for trial in trials])
        self._spans = [
            (end - len(trial), end - self.length + 1)
            for trial, end in zip(trials, ends, strict=True)
        ]
        self._rows_seen = np.r_[0, np.cumsum(~np.isnan(self.values).all(axis=1))]
        self.starts = self._starts(stride=1)

    def _starts(self, stride: int) -> Int[Array, " window"]:
        starts = np.concatenate([np.arange(first, stop, stride) for first, stop in self._spans])
        starts = starts[self._rows_seen[starts + self.length] > self._rows_seen[starts]]
        if not starts.size:
            raise InputError(f"no window of {self.length} steps holds an observed value")
        return starts

    def at(self, starts: Int[Array, "*window"]) -> Float[Array, "*window time channel"]:
        """Windows (..., length, channels) that begin at these rows of the joined trials."""
        return self.values[starts[..., None] + np.arange(self.length)]

    def tile_starts(self, most: int | None = None) -> Int[Array, " window"]:
        starts = self._starts(stride=self.length)
        if most is None or most >= len(starts):
            return starts
        return starts[np.arange(most) * len(starts) // most]

    def tile(self, most: int | None = None) -> WindowStack:
        """Windows that do not overlap: all of them, or `most` spread evenly."""
        return self.at(self.tile_starts(most))

    def draw(self, count: int, rng: np.random.Generator) -> WindowStack:
        return self.at(rng.choice(self.starts, count))
