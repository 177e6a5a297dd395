"""One Gaussian swept over a window: along a given gate path, or with the gates averaged out.

Along a path the result is log p(x, c); averaged, it is the moment filter's log evidence.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from palrnn.kernels import gaussian
from palrnn.kernels.gaussian import Belief, Row, Updates, Weights
from palrnn.kernels.jit import hot_loop, inner
from palrnn.kernels.probit import CERTAIN, LOG_SQRT_2PI, gated_moments, hazard, log_cdf
from palrnn.kernels.simd import aligned_zeros, padded
from palrnn.support.arrays import Array, ByChannel, GatePath, Values

# Columns of `Tape.moments`, in the order of `gated_moments`.
MEAN, SLOPE, REST, SLOPE_M, SLOPE_V, REST_M, REST_V = range(7)
Moments = Float[Array, "7"]


class Tape(NamedTuple):
    """What the adjoint needs of each step. Two slots, used in turn, do for the value alone.

    `beliefs` are those after conditioning. An update's `factors` are α, β, ∂β/∂m and ∂β/∂v; the
    first `observed` of a step's `updates` are observations, and the others gates.
    """

    beliefs: Float[Array, "slot latent+1 padded"]
    columns: Float[Array, "slot update padded"]
    units: Int[Array, "slot update"]
    factors: Float[Array, "slot update 4"]
    observed: Int[Array, " slot"]
    updates: Int[Array, " slot"]
    moments: Float[Array, "slot gate 7"]
    scaled: Updates
    predictive: Float[Array, "time channel 2"]


def empty_tape(latent: int, gated: int, channels: int, length: int, slots: int) -> Tape:
    width, most = padded(latent), channels + gated
    return Tape(
        beliefs=aligned_zeros(slots, latent + 1, width),
        columns=aligned_zeros(slots, most, width),
        units=np.zeros((slots, most), np.int64),
        factors=np.zeros((slots, most, 4)),
        observed=np.zeros(slots, np.int64),
        updates=np.zeros(slots, np.int64),
        moments=np.zeros((slots, gated, 7)),
        scaled=aligned_zeros(most, width),
        predictive=np.zeros((length, channels, 2)),
    )


@hot_loop
def run_sweep(model: Weights, window: Values, path: GatePath, averaged: bool, tape: Tape) -> float:
    """`tape.predictive` gets each value's mean and variance, given all values before it."""
    M, slots, total = len(model.Q), len(tape.beliefs), 0.0
    gaussian.reset_slopes(model)
    gaussian.copy(tape.beliefs[0], model.initial)
    for t in range(len(window)):
        slot, has_next = t % slots, t < len(window) - 1
        belief = tape.beliefs[slot]
        total += _observe(model, window[t], tape, slot, tape.predictive[t])
        if has_next and not averaged:
            total += _follow_gates(model, path[t], tape, slot)
        gaussian.add_outer(belief, tape.scaled, tape.columns[slot], tape.updates[slot], M)
        if has_next:
            moments, following = tape.moments[slot], tape.beliefs[(t + 1) % slots]
            for j in range(len(moments)):
                k = model.first_gated + j
                if averaged:
                    _average_gate(belief[M, k], belief[k, k], model.gate_variance[0], moments[j])
                else:
                    _fix_gate(belief[M, k], path[t, j], moments[j])
                gaussian.set_slope(model, k, moments[j, SLOPE])
            gaussian.predict(following, belief, model, t)
            if averaged:
                _add_nonlinear_rest(model, belief[M], moments, tape.scaled, following)
    return total


@inner
def _apply(tape: Tape, slot: int, k: int, factors: tuple[float, float, float, float]) -> None:
    count, mean = tape.updates[slot], tape.beliefs[slot, -1]
    gaussian.condition(mean, tape.columns[slot, count], tape.scaled[count], factors[0], factors[1])
    tape.units[slot, count] = k
    for i in range(4):
        tape.factors[slot, count, i] = factors[i]
    tape.updates[slot] = count + 1


@inner
def _observe(
    model: Weights, x: ByChannel, tape: Tape, slot: int, predictive: Float[Array, "channel 2"]
) -> float:
    belief, columns, total = tape.beliefs[slot], tape.columns[slot], 0.0
    tape.updates[slot] = 0
    for n in range(len(x)):
        if not math.isnan(x[n]):
            s2 = gaussian.next_column(belief, columns, tape.scaled, tape.updates[slot], n)
            s2 += model.R[n]
            predictive[n, 0], predictive[n, 1] = belief[-1, n], s2
            error, precision = x[n] - belief[-1, n], 1 / s2
            total -= 0.5 * (error * error * precision + math.log(s2)) + LOG_SQRT_2PI
            _apply(tape, slot, n, (error * precision, precision, 0.0, -precision * precision))
    tape.observed[slot] = tape.updates[slot]
    return total


@inner
def _follow_gates(model: Weights, gates: Bool[Array, " gate"], tape: Tape, slot: int) -> float:
    belief, columns, total = tape.beliefs[slot], tape.columns[slot], 0.0
    gate_variance = model.gate_variance[0]
    for j in range(len(gates)):
        k, sign = model.first_gated + j, 1.0 if gates[j] else -1.0
        margin = sign * belief[-1, k]
        if margin > CERTAIN * math.sqrt(belief[k, k] + gate_variance):
            continue
        s2 = gaussian.next_column(belief, columns, tape.scaled, tape.updates[slot], k)
        s2 += gate_variance
        s = math.sqrt(s2)
        a = margin / s
        if a > CERTAIN:
            continue
        r, r_plus_a = hazard(a)
        shrink = r * r_plus_a
        shrink_a = r - shrink * (r + r_plus_a)
        beta_m, beta_v = sign * shrink_a / (s2 * s), -(shrink + 0.5 * a * shrink_a) / (s2 * s2)
        total += log_cdf(a, r)
        _apply(tape, slot, k, (sign * r / s, shrink / s2, beta_m, beta_v))
    return total


@inner
def _fix_gate(m: float, is_open: bool, moments: Moments) -> None:
    gaussian.clear(moments)
    if is_open:
        moments[MEAN], moments[SLOPE] = m, 1.0


@inner
def _average_gate(m: float, v: float, gate_variance: float, moments: Moments) -> None:
    if m * m > CERTAIN**2 * (v + gate_variance):
        _fix_gate(m, m > 0, moments)
    else:
        for i, value in enumerate(gated_moments(m, max(v, 0.0), gate_variance)):
            moments[i] = value


@inner
def _add_nonlinear_rest(
    model: Weights, mean: Row, moments: Float[Array, "gate 7"], scaled: Updates, following: Belief
) -> None:
    M, gated_columns = len(model.Q), model.W_transposed[model.first_gated :]
    for j in range(len(moments)):
        offset = moments[j, MEAN] - moments[j, SLOPE] * mean[model.first_gated + j]
        gaussian.condition(following[M], gated_columns[j], scaled[j], offset, -moments[j, REST])
    gaussian.add_outer(following, scaled, gated_columns, len(moments), M)
