"""The gradient of a sweep in A, W, h, Q and R, by running its tape backwards."""

from typing import NamedTuple

from jaxtyping import Float

from palrnn.kernels import gaussian
from palrnn.kernels.gaussian import Belief, Row, Weights
from palrnn.kernels.jit import hot_loop, inner
from palrnn.kernels.simd import aligned_zeros, padded
from palrnn.kernels.sweep import MEAN, REST, REST_M, REST_V, SLOPE, SLOPE_M, SLOPE_V, Moments, Tape
from palrnn.support.arrays import Array, ByChannel, ByLatent

Square = Float[Array, "latent padded"]


class Adjoint(NamedTuple):
    """The gradient, the adjoint of the current belief (laid out like one), and working room."""

    A: ByLatent
    W_transposed: Square
    h: ByLatent
    Q: ByLatent
    R: ByChannel
    belief: Belief
    W: Square
    F: Square
    half_d_F_transposed: Square
    through_gated: Float[Array, "gate padded"]
    vectors: Float[Array, "2 padded"]


def empty_adjoint(latent: int, gated: int, channels: int) -> Adjoint:
    width = padded(latent)
    return Adjoint(
        A=aligned_zeros(latent),
        W_transposed=aligned_zeros(latent, width),
        h=aligned_zeros(latent),
        Q=aligned_zeros(latent),
        R=aligned_zeros(channels),
        belief=aligned_zeros(latent + 1, width),
        W=aligned_zeros(latent, width),
        F=aligned_zeros(latent, width),
        half_d_F_transposed=aligned_zeros(latent, width),
        through_gated=aligned_zeros(gated, width),
        vectors=aligned_zeros(2, width),
    )


@hot_loop
def run_adjoint(model: Weights, tape: Tape, averaged: bool, bar: Adjoint) -> None:
    """`tape` must have a slot for each step."""
    M = len(model.Q)
    for total in (bar.A, bar.h, bar.Q, bar.R):
        gaussian.clear(total)
    gaussian.clear(bar.W_transposed)
    gaussian.clear(bar.belief)
    for i in range(M):
        for k in range(M):
            bar.W[i, k] = model.W_transposed[k, i]
    for t in range(len(tape.beliefs) - 1, -1, -1):
        for update in range(tape.updates[t] - 1, -1, -1):
            k = tape.units[t, update]
            d_variance = _undo_update(
                bar, k, tape.columns[t, update : update + 1], tape.factors[t, update]
            )
            if update < tape.observed[t]:
                bar.R[k] += d_variance
        if t > 0:
            _undo_prediction(model, tape.beliefs[t - 1], tape.moments[t - 1], averaged, bar)


@inner
def _dot(left: Row, right: Row) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inner
def _undo_update(
    bar: Adjoint, k: int, column: Float[Array, "1 padded"], factors: Float[Array, "4"]
) -> float:
    """Take the adjoint back through one scalar update; return that of the unit's variance."""
    M, G = len(bar.Q), bar.belief
    alpha, beta, beta_m, beta_v = factors[0], factors[1], factors[2], factors[3]
    d_mean, pulled = G[M], bar.vectors[0]
    gaussian.multiply(bar.vectors, column[:, :M], G)
    d_alpha, d_beta = _dot(d_mean, column[0]), -_dot(pulled, column[0])
    # The log factor ℓ(m, v) has ℓ_m = α and ℓ_mm = −β, and obeys ℓ_v = (ℓ_mm + ℓ_m²)/2.
    d_m = alpha - d_alpha * beta + d_beta * beta_m
    d_v = 0.5 * (alpha * alpha - beta) - d_alpha * (alpha * beta + 0.5 * beta_m) + d_beta * beta_v
    row = G[k]
    for i in range(len(row)):
        pulled[i] = 0.5 * alpha * d_mean[i] - beta * pulled[i]
        row[i] += pulled[i]
    for i in range(M):
        G[i, k] += pulled[i]
    G[k, k] += d_v
    d_mean[k] += d_m
    return d_v


@inner
def _undo_prediction(
    model: Weights, belief: Belief, moments: Float[Array, "gate 7"], averaged: bool, bar: Adjoint
) -> None:
    M, first, G = len(model.Q), model.first_gated, bar.belief
    d_later, d_activation = bar.vectors[1], bar.vectors[0]
    for j in range(len(moments)):
        gaussian.set_slope(model, first + j, moments[j, SLOPE])
    gaussian.copy(d_later, G[M])
    slopes = model.slopes
    for i in range(M):
        row, source = bar.F[i], bar.W[i]
        for k in range(M):
            row[k] = source[k] * slopes[k]
        row[i] += model.A[i]
        bar.Q[i] += G[i, i]
    gaussian.multiply(bar.vectors, G[M:, :M], bar.W)
    if averaged:
        gaussian.multiply(bar.through_gated, model.W_transposed[first:, :M], G)
    gaussian.multiply(model.scratch, model.F_transposed[:, :M], G)
    gaussian.multiply(bar.half_d_F_transposed, belief[:M, :M], model.scratch)
    gaussian.multiply_symmetric(G, model.scratch[:, :M], bar.F)
    for k in range(M):
        half_d_F, d_W, slope = bar.half_d_F_transposed[k], bar.W_transposed[k], slopes[k]
        activation = belief[M, k] if k < first else moments[k - first, MEAN]
        for i in range(len(d_W)):
            d_W[i] += 2 * slope * half_d_F[i] + activation * d_later[i]
        bar.A[k] += 2 * half_d_F[k] + belief[M, k] * d_later[k]
        bar.h[k] += d_later[k]
        G[M, k] = model.A[k] * d_later[k] + slope * d_activation[k]
    if averaged:
        for j in range(len(moments)):
            _undo_average(model, first + j, moments[j], bar.through_gated[j], bar)


@inner
def _undo_average(model: Weights, k: int, moments: Moments, pulled: Row, bar: Adjoint) -> None:
    """Add how unit k's slope and leftover variance depend on its mean and variance."""
    d_slope = 2 * _dot(bar.half_d_F_transposed[k], model.W_transposed[k])
    d_rest, d_W, rest = _dot(pulled, model.W_transposed[k]), bar.W_transposed[k], moments[REST]
    for i in range(len(d_W)):
        d_W[i] += 2 * rest * pulled[i]
    bar.belief[-1, k] += d_slope * moments[SLOPE_M] + d_rest * moments[REST_M]
    through_mean = 0.5 * bar.vectors[0, k] * moments[SLOPE_M]
    bar.belief[k, k] += through_mean + d_slope * moments[SLOPE_V] + d_rest * moments[REST_V]
