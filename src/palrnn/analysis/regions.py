"""The linear regions that a model visits, and the moves between them."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from palrnn.analysis.runs import draw_starts, inputs_for, run_orbit, start_in_basin
from palrnn.data.recording import Recording
from palrnn.model.dynamics import StateSpace
from palrnn.support.arrays import Array, Values


@dataclass(frozen=True, eq=False)
class Regions:
    """Regions are numbered from the most visited.

    `patterns` are their gates and `occupancy` their shares of the time. A row of `transitions` is
    (from, to, count), without staying put. `values` is the orbit in model units, and `labels` the
    region that each of its states lies in.

    A twin has so many linear regions that an orbit seldom meets one twice. So a pattern says which
    rounded gates are more than half open, and such a region is not quite linear.
    """

    patterns: Bool[Array, "region gate"]
    occupancy: Float[Array, " region"]
    transitions: Int[Array, "move 3"]
    values: Values
    labels: Int[Array, " time"]


def visited_regions(
    model: StateSpace,
    steps: int = 50_000,
    seed: int = 0,
    *,
    burn_in: int = 1_000,
    recording: Recording | None = None,
) -> Regions:
    """The regions along one noise-free run, as far as it stays finite."""
    start = draw_starts(model, 1, seed, recording)[0] if recording else start_in_basin(model, seed)
    inputs = inputs_for(recording, burn_in, steps + 1)
    orbit = run_orbit(model, start, burn_in + steps + 1, inputs=inputs)
    # A state's own gates are those of the step that leaves it.
    values, gates = (
        orbit.values[burn_in:-1],
        model.dynamics.open_gates(orbit.regions[burn_in + 1 :]),
    )
    finite = np.isfinite(values[:, 0])
    values, gates = values[finite], gates[finite]
    keys = np.packbits(np.c_[gates, np.ones(len(gates), bool)], axis=1)
    _, first, labels, counts = np.unique(
        keys.view(f"V{keys.shape[1]}").ravel(), True, True, return_counts=True
    )
    order = np.argsort(-counts, kind="stable")
    labels = np.argsort(order)[labels]
    moves = (labels[:-1] * len(order) + labels[1:])[labels[:-1] != labels[1:]]
    moves, times = np.unique(moves, return_counts=True)
    pairs = np.transpose(np.divmod(moves, len(order)))
    occupancy = counts[order] / max(len(labels), 1)
    return Regions(gates[first[order]], occupancy, np.c_[pairs, times], values, labels)
