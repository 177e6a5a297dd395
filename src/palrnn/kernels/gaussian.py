"""The steps that all compiled filters share (float64).

A belief is one (M + 1, width) array: the covariance, with the mean as the last row. Conditioning on
one unit k moves the mean by α u and the covariance by −β u uᵀ, where u is column k. The covariance
is changed once a time step: until then u and −β u wait in `columns` and `scaled`.
"""

from typing import NamedTuple

from jaxtyping import Float

from palrnn.kernels.jit import inner
from palrnn.kernels.simd import add_product, aligned_zeros, padded, set_product
from palrnn.support.arrays import AnyArray, Array, ByChannel, ByLatent

_BAND, _TILE = 6, 8  # The rows of a product's tile, and a whole number of vectors.
Left = Float[Array, "row term"]
Row = Float[Array, " padded"]
Rows = Float[Array, "_row padded"]
Belief = Float[Array, "latent+1 padded"]
Updates = Float[Array, "update padded"]


class Weights(NamedTuple):
    """A model in padded arrays, with F = diag(A) + W diag(slopes) and room for a product.

    `pushes` holds C u for each step of the window, or has no rows.
    """

    A: Row
    W_transposed: Float[Array, "latent padded"]
    h: Row
    Q: ByLatent
    R: ByChannel
    initial: Belief
    gate_variance: Float[Array, "1"]
    first_gated: int
    slopes: ByLatent
    F_transposed: Float[Array, "latent padded"]
    scratch: Float[Array, "latent padded"]
    pushes: Float[Array, "time latent"]


def empty_weights(latent: int, gated: int, channels: int) -> Weights:
    width = padded(latent)
    return Weights(
        A=aligned_zeros(width),
        W_transposed=aligned_zeros(latent, width),
        h=aligned_zeros(width),
        Q=aligned_zeros(latent),
        R=aligned_zeros(channels),
        initial=aligned_zeros(latent + 1, width),
        gate_variance=aligned_zeros(1),
        first_gated=latent - gated,
        slopes=aligned_zeros(latent),
        F_transposed=aligned_zeros(latent, width),
        scratch=aligned_zeros(latent, width),
        pushes=aligned_zeros(0, latent),
    )


@inner
def multiply(out: Rows, left: Left, right: Rows) -> None:
    set_product(out, left, right)


@inner
def multiply_add(out: Rows, left: Left, right: Rows) -> None:
    add_product(out, left, right)


@inner
def copy(out: Float[Array, "*shape"], source: Float[Array, "*shape"]) -> None:
    """Copy a contiguous array, without the overlap checks of a slice assignment."""
    target, values = out.flat, source.flat
    for i in range(out.size):
        target[i] = values[i]


@inner
def clear(out: AnyArray) -> None:
    target = out.flat
    for i in range(out.size):
        target[i] = 0.0


@inner
def multiply_symmetric(out: Rows, left: Left, right: Rows) -> None:
    """A product that is symmetric in theory: its lower triangle is computed, and mirrored.

    No update shrinks an antisymmetric rounding error, so unstable dynamics would blow it up.
    """
    for first in range(0, len(left), _BAND):
        last = min(first + _BAND, len(left))
        width = min(-(-last // _TILE) * _TILE, out.shape[1])
        multiply(out[first:last, :width], left[first:last], right)
    for i in range(len(left)):
        for j in range(i):
            out[j, i] = out[i, j]


@inner
def next_column(belief: Belief, columns: Updates, scaled: Updates, count: int, k: int) -> float:
    """Put column k, as the waiting updates leave it, in columns[count]; return its variance."""
    copy(columns[count], belief[k])
    add_product(columns[count : count + 1], scaled[:count, k : k + 1].T, columns)
    return max(columns[count, k], 0.0)


@inner
def condition(mean: Row, column: Row, scaled: Row, alpha: float, beta: float) -> None:
    for i in range(len(mean)):
        mean[i] += alpha * column[i]
        scaled[i] = -beta * column[i]


@inner
def add_outer(matrix: Rows, scaled: Updates, columns: Updates, count: int, size: int) -> None:
    """matrix[:size] += Σ scaled[j] columns[j]ᵀ over the first `count` rows."""
    if count:
        add_product(matrix, scaled[:count, :size].T, columns)


@inner
def set_slope(weights: Weights, k: int, slope: float) -> None:
    if weights.slopes[k] != slope:
        weights.slopes[k] = slope
        column, source = weights.F_transposed[k], weights.W_transposed[k]
        for i in range(len(column)):
            column[i] = slope * source[i]
        column[k] += weights.A[k]


@inner
def reset_slopes(weights: Weights) -> None:
    for k in range(len(weights.slopes)):
        weights.slopes[k] = 0.0
        set_slope(weights, k, 1.0)


@inner
def predict(out: Belief, belief: Belief, weights: Weights, t: int) -> None:
    """The belief about F z + h + C u[t] + process noise."""
    M, F_transposed = len(weights.Q), weights.F_transposed
    multiply(weights.scratch, belief[:M, :M], F_transposed)
    multiply_symmetric(out, F_transposed[:, :M].T, weights.scratch)
    copy(out[M], weights.h)
    if len(weights.pushes):
        for i in range(M):
            out[M, i] += weights.pushes[t, i]
    multiply_add(out[M:], belief[M:, :M], F_transposed)
    for i in range(M):
        out[i, i] += weights.Q[i]
