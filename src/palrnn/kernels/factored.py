"""Free runs of a factored model's twin, and the growth of perturbations along them.

A gate's level is how many of its ReLUs are open. Zeros pad the gates to whole lanes.
"""

import numpy as np
from jaxtyping import Float, Shaped, UInt8

from palrnn.kernels.jit import hot_loop
from palrnn.kernels.lanes import LANES, ceiling, clip, keep_rolled, lanes, total, whole_lanes, zeros
from palrnn.kernels.rollout import DIVERGENCE_BOUND
from palrnn.support.arrays import Array


def free_run(
    inner: Float[Array, "gate source"],
    outer: Float[Array, "state gate"],
    linear: Float[Array, "state source"],
    pieces: int,
    start: Float[Array, " state"],
    inputs: Float[Array, "time input"],
    states: Float[Array, "time state"],
) -> UInt8[Array, "time gate"]:
    """Add each new state to its row of `states`, or NaN once diverged, and return the levels."""
    padded, inputs = _pad_gates(outer), np.array(inputs, float, order="C")
    sources, values = np.r_[start, np.zeros(inputs.shape[1]), 1.0], np.empty(padded.shape[1])
    levels = np.zeros((len(states), len(values)), np.uint8)
    weights = _pad_gates(inner.T), padded, linear, pieces
    states[_run(*weights, sources, inputs, values, states, levels) :] = np.nan
    return levels[:, : len(inner)]


def log_stretches(
    inner: Float[Array, "gate source"],
    outer: Float[Array, "state gate"],
    linear: Float[Array, "state source"],
    levels: UInt8[Array, "time gate"],
    frame: Float[Array, "exponent state"],
) -> Float[Array, "time exponent"]:
    """`outer` weighs a single ReLU of each gate."""
    outer, lengths = _pad_gates(outer), np.empty((len(levels), len(frame)))
    room = np.empty(outer.shape[1]), np.empty(len(outer))
    _stretch(_pad_gates(inner.T), outer, linear, _pad_gates(levels), frame, *room, lengths)
    return np.log(lengths, out=lengths)


def _pad_gates(array: Shaped[Array, "*row gate"]) -> Shaped[Array, "*row padded"]:
    extra = whole_lanes(array.shape[-1]) - array.shape[-1]
    padded = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, extra)]) if extra else array
    return np.require(padded, requirements=["C", "W"])


@hot_loop
def _run(
    inner: Float[Array, "source gate"],
    outer: Float[Array, "state gate"],
    linear: Float[Array, "state source"],
    pieces: int,
    sources: Float[Array, " source"],
    inputs: Float[Array, "time input"],
    values: Float[Array, " gate"],
    states: Float[Array, "time state"],
    levels: UInt8[Array, "time gate"],
) -> int:
    """Step from the state in `sources`, [x; u; 1], and return how many steps stay bounded.

    Each new state is added to its row of `states`, which may hold process noise.
    """
    keep_rolled()
    d, P = outer.shape
    for t in range(len(states)):
        for k in range(inputs.shape[1]):
            sources[d + k] = inputs[t, k]
        for p in range(0, P, LANES):
            argument = lanes(inner)[len(sources) - 1, p]
            for k in range(len(sources) - 1):
                argument += lanes(inner)[k, p] * sources[k]
            level = ceiling(pieces / 2 * argument + (pieces - 1) / 2)
            level = clip(level, 0.0, pieces)
            lanes(levels)[t, p] = level
            slope = level * (1 / pieces)
            lanes(values)[p] = slope * (argument + 1.0 - slope)
        for i in range(d):
            through_gates, direct = zeros(), states[t, i]
            for p in range(0, P, LANES):
                through_gates += lanes(outer)[i, p] * lanes(values)[p]
            for k in range(len(sources)):
                direct += linear[i, k] * sources[k]
            states[t, i] = direct + total(through_gates)
        for i in range(d):
            if not abs(states[t, i]) < DIVERGENCE_BOUND:
                return t
            # Subnormal numbers would make a decaying orbit a hundred times slower.
            sources[i] = states[t, i] if abs(states[t, i]) > 1e-150 else 0.0
    return len(states)


@hot_loop
def _stretch(
    inner: Float[Array, "source gate"],
    outer: Float[Array, "state gate"],
    linear: Float[Array, "state source"],
    levels: UInt8[Array, "time gate"],
    frame: Float[Array, "exponent state"],
    values: Float[Array, " gate"],
    moved: Float[Array, " state"],
    lengths: Float[Array, "time exponent"],
) -> None:
    """|R_ii| of each step's QR, for the orthonormal rows of `frame`."""
    keep_rolled()
    (count, d), P = frame.shape, len(values)
    for t in range(len(levels)):
        for row in range(count):
            for p in range(0, P, LANES):
                argument = zeros()
                for j in range(d):
                    argument += lanes(inner)[j, p] * frame[row, j]
                lanes(values)[p] = argument * lanes(levels)[t, p]
            for i in range(d):
                through_gates, direct = zeros(), 0.0
                for p in range(0, P, LANES):
                    through_gates += lanes(outer)[i, p] * lanes(values)[p]
                for j in range(d):
                    direct += linear[i, j] * frame[row, j]
                moved[i] = direct + total(through_gates)
            for earlier in range(row):
                overlap = 0.0
                for i in range(d):
                    overlap += moved[i] * frame[earlier, i]
                for i in range(d):
                    moved[i] -= overlap * frame[earlier, i]
            square = 0.0
            for i in range(d):
                square += moved[i] * moved[i]
            lengths[t, row] = length = max(np.sqrt(square), 1e-150)
            for i in range(d):
                frame[row, i] = moved[i] * (1 / length) if abs(moved[i]) > 1e-100 else 0.0
