"""Which of a model's fixed points the other members of its ensemble have too, and where."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from palrnn.analysis.regions import FixedPoint, fixed_points, visited_regions
from palrnn.model.model import Model
from palrnn.support.arrays import ByChannel

_NEAR = 0.5  # Standard deviations of the data, in each channel.
_STEPS = 10_000


class Agreement(NamedTuple):
    """`spread` is the standard deviation of the place, in the data's units. One model has none."""

    support: float
    spread: ByChannel


def agreements(model: Model, points: Sequence[FixedPoint]) -> list[Agreement]:
    """Members are compared by their channels, since their hidden states mean different things."""
    others = [_places(member.at_inputs()) for member in list(model.ensemble())[1:]]
    found = []
    for point in points:
        matches = [place := model.observe(point.state)]
        for places in others:
            distances = [np.abs(other - place).max() for other in places]
            if distances and min(distances) < _NEAR:
                matches.append(places[np.argmin(distances)])
        spread = np.std(matches, axis=0, ddof=1) if matches[1:] else np.full_like(place, np.nan)
        found.append(Agreement(len(matches) / (len(others) + 1), spread * model.data_scale))
    return found


def _places(model: Model) -> list[ByChannel]:
    patterns = None if model.factors else visited_regions(model.reduced(), _STEPS).patterns
    return [model.observe(point.state) for point in fixed_points(model.reduced(), patterns)]
