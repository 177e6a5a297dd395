"""The rows of a recording from which forecasts are made, and those left to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from palrnn.data.gaps import bridged
from palrnn.data.recording import Recording
from palrnn.data.splits import split_in_time
from palrnn.support.arrays import Array, Trials, Values

Futures = Float[Array, "origin horizon channel"]
ComingInputs = Float[Array, "origin horizon input"]


@dataclass(frozen=True, eq=False)
class Origins:
    """Each origin is the first row that a forecast predicts, in one of the recording's trials."""

    recording: Recording
    trials: Int[Array, " origin"]
    rows: Int[Array, " origin"]
    horizon: int

    @classmethod
    def after(cls, recording: Recording, cuts: Sequence[int], horizon: int, most: int) -> Self:
        """Up to `most`, spread evenly over the rows from each trial's cut on. There may be none.

        An origin follows a row with a value, and has one in its future. Before it lies a horizon
        of its trial, or half of what the future leaves of a short one.
        """
        found = []
        for trial, (values, cut) in enumerate(zip(recording.values, cuts, strict=True)):
            last, is_seen = len(values) - horizon, np.isfinite(values).sum(axis=1) > 0
            rows = np.arange(max(cut, 1, min(horizon, last // 2)), last + 1)
            seen = np.r_[0, np.cumsum(is_seen)]
            rows = rows[is_seen[rows - 1] & (seen[rows + horizon] > seen[rows])]
            found.append(np.c_[np.full_like(rows, trial), rows])
        every = np.concatenate(found)
        chosen = np.linspace(0, len(every) - 1, min(most, len(every))).round().astype(int)
        return cls(recording, every[chosen, 0], every[chosen, 1], horizon)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def pasts(self) -> list[Values]:
        """All rows of each origin's trial before it, with their inputs."""
        return [self.recording.rows[n][:row] for n, row in zip(self.trials, self.rows, strict=True)]

    @cached_property
    def _futures(self) -> Futures:
        pairs = zip(self.trials, self.rows, strict=True)
        return np.array([self.recording.rows[n][row : row + self.horizon] for n, row in pairs])

    @property
    def truth(self) -> Futures:
        return self._futures[..., : self.recording.n_channels]

    @property
    def inputs(self) -> ComingInputs:
        return self._futures[..., self.recording.n_channels :]

    @property
    def independent(self) -> float:
        """How many forecasts that do not overlap these count as."""
        return len(self) ** 2 / float(self.dependence.sum())

    @cached_property
    def dependence(self) -> Float[Array, "origin origin"]:
        """Bartlett's weights for a standard error: 1 at one origin, and 0 two horizons apart."""
        apart = np.abs(self.rows[:, None] - self.rows) / (2 * self.horizon)
        return np.maximum(1 - apart, 0) * (self.trials[:, None] == self.trials)


def cuts_in_time(trials: Trials, share: float) -> list[int]:
    """The first row of each trial that lies in the last `share` of the joined trials."""
    lengths = np.array([len(trial) for trial in trials])
    first = sum(map(len, split_in_time(trials, share)[0]))
    return np.clip(first - (np.cumsum(lengths) - lengths), 0, lengths).tolist()


def before(recording: Recording, cuts: Sequence[int]) -> Recording:
    pairs = zip(recording.rows, cuts, strict=True)
    return recording.with_rows([trial[:cut] for trial, cut in pairs if cut])


def last_rows(pasts: Trials, count: int) -> Float[Array, "origin time column"]:
    """With gaps bridged. A past that is too short begins with copies of its first row."""
    ends = [bridged(past[-count:]) for past in pasts]
    return np.array([np.pad(end, ((count - len(end), 0), (0, 0)), "edge") for end in ends])
