"""Delay embedding: each row with copies of earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.settings.data import MAX_SPAN
from palrnn.support.arrays import Array, Trials
from palrnn.support.errors import InputError


@dataclass(frozen=True)
class Embedding:
    """Row t becomes (x[t], x[t − lag], …), `delays` terms in all, so the present comes first."""

    delays: int = 1
    lag: int = 1

    def __post_init__(self) -> None:
        if min(self.delays, self.lag) < 1:
            raise InputError("an embedding needs whole numbers delays and lag, ≥ 1")
        if self.span > MAX_SPAN:
            raise InputError(
                f"the embedding spans {self.span:,} rows, and the limit is {MAX_SPAN:,}"
            )

    @property
    def span(self) -> int:
        """Rows lost at the start of each trial."""
        return (self.delays - 1) * self.lag

    def apply(self, trials: Trials) -> list[Float[Array, "row embedded"]]:
        """The embedded trials, without those too short to give a row."""
        shifts = range(0, self.span + 1, self.lag)
        return [
            np.hstack([trial[self.span - shift : len(trial) - shift] for shift in shifts])
            for trial in trials
            if len(trial) > self.span
        ]

    def labels(self, channels: Sequence[str]) -> tuple[str, ...]:
        shifts = range(0, self.span + 1, self.lag)
        return tuple(f"{name}[t−{s}]" if s else name for s in shifts for name in channels)
