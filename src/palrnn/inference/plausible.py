"""The range that forecasts stay in: that of the known rows, and half as much again on each side.

A model knows nothing far from its data, so a run that gets there shows a fault of the model.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.data.recording import Inputs
from palrnn.support.arrays import Array, Values

Range = Float[Array, "2 column"]
States = Float[Array, "member state"]
_MARGIN, _FARTHEST_STATE = 0.5, 1e4


def extremes(rows: Values) -> Range:
    seen = np.ma.masked_invalid(rows)
    return np.array([seen.min(axis=0).filled(0), seen.max(axis=0).filled(0)])


def plausible_range(rows: Values) -> Range:
    low, high = extremes(rows)
    return np.array([low - _MARGIN * (high - low), high + _MARGIN * (high - low)])


def range_by_step(
    trained: Range, history: Values, inputs: Inputs
) -> Float[Array, "time 2 channel"]:
    """`trained` holds the extremes of channels and inputs. Stronger inputs widen the range."""
    N = trained.shape[1] - inputs.shape[1]
    own = plausible_range(np.r_[trained, history][:, :N])
    reach = np.abs(inputs) / np.maximum(np.abs(trained[:, N:]).max(axis=0), 1e-12)
    stretch = np.maximum.accumulate(reach.max(axis=1, initial=1.0))[:, None, None]
    return own.mean(axis=0) + stretch * (own - own.mean(axis=0))


@dataclass
class Fence:
    """Keeps runs within `ranges`, and counts those that it has had to turn back."""

    ranges: Float[Array, "time 2 channel"]
    turned_back: int = 0

    def kept(self, before: States, after: States, step: int, rng: np.random.Generator) -> States:
        """A run that leaves goes on as a copy of another. If all leave, they stand still."""
        low, high = self.ranges[min(step, len(self.ranges) - 1)]
        shown = after[:, : len(low)]
        inside = ((low <= shown) & (shown <= high)).all(axis=1)
        inside &= np.abs(after).max(axis=1) < _FARTHEST_STATE
        self.turned_back += int((~inside).sum())
        if not inside.any():
            return before
        after[~inside] = after[rng.choice(np.flatnonzero(inside), (~inside).sum())]
        return after
