"""What a model's noise-free runs settle on as one input is swept."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.analysis.exponents import orbit_status, stretches
from palrnn.analysis.runs import NEAR_THE_DATA, Starts, run_orbit
from palrnn.model.model import Model
from palrnn.support.arrays import Array, ByTime

_STEPS, _MOST_POINTS = 4_000, 30


@dataclass(frozen=True, eq=False)
class Settled:
    """One run. `points` are the first channel at a flow's peaks, or at each step of a map."""

    dynamics: str
    exponent: float
    points: Float[Array, " point"]


def settled(
    model: Model, inputs: Float[Array, " input"], starts: Starts, is_map: bool
) -> list[Settled]:
    """A run from each start, with the `inputs` held. They are in model units."""
    found, steps = [], model.metadata.rows(_STEPS)
    for start in starts:
        orbit = run_orbit(model, start, steps, inputs=np.tile(inputs, (steps, 1)))
        late, growth = orbit.values[steps // 2 :], stretches(model, orbit, 1)[:, 0]
        if not (np.abs(late) < NEAR_THE_DATA).all():
            found.append(Settled("diverged", np.nan, np.empty(0)))
            continue
        exponent, status = growth[steps // 2 :].mean(), orbit_status(model, orbit, growth)
        values = model.to_data_units(model.sensor.expand(late))[:, 0]
        points = values if is_map else _peaks(values)
        if status == "fixed point" or not points.size:
            points = values[-steps // 10 :].mean(keepdims=True)
        found.append(Settled(status, float(exponent), points[-_MOST_POINTS:]))
    return found


def _peaks(values: ByTime) -> Float[Array, " point"]:
    """The top of the parabola through each maximum and its neighbours."""
    rows = 1 + np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))
    before, top, after = values[rows - 1], values[rows], values[rows + 1]
    return top + (after - before) ** 2 / (8 * (2 * top - before - after))
