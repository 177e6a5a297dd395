"""Cutting trials into windows that never cross a boundary."""

import logging

import numpy as np
from jaxtyping import Float, Int

from palrnn.support.arrays import Array, Trials, Values, WindowStack
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
MIN_WINDOW = 2
_AT_ONCE, _SHORTEST, _LONGEST, _FEWEST_PERIODS = 16, 100, 4_000, 4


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


def lane_windows(trials: Trials, period: float, rows: int) -> list[Values]:
    """About `rows` rows from all over the data, for the filter that takes 16 windows at once."""
    if not (trials := [trial for trial in trials if len(trial) > 1]):
        raise InputError("the data are too short: a part of them has no trial of two rows or more")
    rows = min(rows, sum(map(len, trials)))
    count = _AT_ONCE * -(-rows // (_AT_ONCE * _LONGEST))
    length = max(rows / count, _SHORTEST, min(_FEWEST_PERIODS * period, _LONGEST))
    pieces = [
        piece
        for trial in trials
        for piece in np.array_split(trial, max(1, round(len(trial) / length)))
        if not np.isnan(piece).all()
    ]
    kept = min(len(pieces), max(1, round(len(pieces) * rows / sum(map(len, pieces)))))
    return [pieces[n * len(pieces) // kept] for n in range(kept)]
