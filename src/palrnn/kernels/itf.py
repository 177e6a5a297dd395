"""Teacher forcing on the CPU (float32): its gradient, and a loop that fuses it with RAdam.

Weights are one vector: A, W row by row, h, B row by row. A missing value (NaN) is neither forced
nor scored, and counts as 0 in z[0] = x[0] B. An update whose loss or gradient is not finite is
skipped, and its loss is NaN.

Columns of the data beyond the channels are inputs. Each gets one of the first units, ahead of the
observed ones, which is set to it at every step. So its column of W is a column of C.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from palrnn.kernels.constants import BETA1, BETA2, EPSILON
from palrnn.kernels.elementwise import Vector, elementwise
from palrnn.kernels.jit import hot_loop, inner
from palrnn.kernels.simd import add_product, aligned_zeros, padded, set_product
from palrnn.support.arrays import AnyArray, Array, ByWeight, Values

# The gradient of W is summed over this many steps at once, while they are in the L1 cache.
_BLOCK = 8
# A dead unit's moments would decay into denormals, which are very slow.
_NEGLIGIBLE = 1e-30
States = Float[Array, "window padded"]
Square = Float[Array, "latent padded"]
Gathered = Float[Array, "time channel window"]
Flat = Float[Array, " value"]


class Workspace(NamedTuple):
    """Rows are padded to whole vectors. A, h and floor repeat for each window, so that
    elementwise work is one flat loop."""

    A: States
    h: States
    floor: States
    W: Square
    W_transposed: Square
    states: Float[Array, "time window padded"]
    windows: Gathered
    inputs: Gathered
    errors: Gathered
    flat_targets: Flat
    flat_errors: Flat
    activations: Float[Array, "row padded"]
    adjoints: Float[Array, "row+window padded"]
    carried: States
    d_A: States
    d_h: States
    d_W: Square
    gradient: ByWeight
    share: np.float32


def workspace(
    latent: int,
    gated: int,
    channels: int,
    batch: int,
    steps: int,
    share: float = 1.0,
    inputs: int = 0,
) -> Workspace:
    width = padded(latent, np.float32)

    def zeros(*shape: int) -> AnyArray:
        return aligned_zeros(*shape, dtype=np.float32)

    windows, errors = zeros(steps + 1, channels, batch), zeros(steps + 1, channels, batch)
    floor = zeros(batch, width)
    floor[:, : latent - gated] = -np.inf
    return Workspace(
        A=zeros(batch, width),
        h=zeros(batch, width),
        floor=floor,
        W=zeros(latent, width),
        W_transposed=zeros(latent, width),
        states=zeros(steps + 1, batch, width),
        windows=windows,
        inputs=zeros(steps + 1, inputs, batch),
        errors=errors,
        flat_targets=windows[1:].ravel(),
        flat_errors=errors[1:].ravel(),
        activations=zeros(_BLOCK * batch, width),
        adjoints=zeros((_BLOCK + 1) * batch, width),
        carried=zeros(batch, width),
        d_A=zeros(batch, width),
        d_h=zeros(batch, width),
        d_W=zeros(latent, width),
        gradient=zeros(latent * (latent + 2 + channels)),
        share=np.float32(share),
    )


@hot_loop
def loss_and_gradient(
    weights: ByWeight, data: Values, starts: Int[Array, " window"], tau: int, work: Workspace
) -> float:
    """The mean squared error on the windows at `starts`. `work.gradient` gets its gradient."""
    _unpack(weights, work)
    _gather(data, starts, 0, work.windows)
    _gather(data, starts, work.windows.shape[1], work.inputs)
    _forward(weights, tau, work)
    squares, count = _score(work.flat_errors, work.flat_targets)
    _backward(tau, work)
    scale = 2.0 / max(count, 1)
    for i in range(len(weights)):
        work.gradient[i] *= scale
    return squares / max(count, 1)


@hot_loop
def run_updates(
    weights: ByWeight,
    first_moment: ByWeight,
    second_moment: ByWeight,
    data: Values,
    starts: Int[Array, "update window"],
    tau: int,
    schedule: Float[Array, "update 2"],
    clip: float,
    work: Workspace,
    losses: Float[Array, " update"],
) -> None:
    """Update in place by RAdam, once for each row of `starts`."""
    for update in range(len(starts)):
        loss, squared_norm = loss_and_gradient(weights, data, starts[update], tau, work), 0.0
        for i in range(len(weights)):
            squared_norm += np.float64(work.gradient[i]) ** 2
        if not math.isfinite(loss + squared_norm):
            losses[update] = np.nan
            continue
        losses[update] = loss
        shrink = min(1.0, clip / (math.sqrt(squared_norm) + 1e-6))
        _radam(weights, first_moment, second_moment, work.gradient, shrink, schedule[update])


@inner
def _unpack(weights: ByWeight, work: Workspace) -> None:
    M = len(work.W)
    for i in range(M):
        for b in range(len(work.A)):
            work.A[b, i] = weights[i]
            work.h[b, i] = weights[M + M * M + i]
        for j in range(M):
            work.W[i, j] = work.W_transposed[j, i] = weights[M + i * M + j]


@elementwise
def _diagonal_step(z: Vector, A: Vector, h: Vector, floor: Vector) -> tuple[Vector, ...]:
    return z.at_least(floor), A * z + h


@elementwise
def _diagonal_adjoint(
    z: Vector, later: Vector, carried: Vector, A: Vector, floor: Vector, d_A: Vector, d_h: Vector
) -> tuple[Vector, ...]:
    earlier = A * later + carried.where_above(z, floor)
    return earlier, z.at_least(floor), d_A + later * z, d_h + later


@elementwise
def _copy(value: Vector) -> tuple[Vector, ...]:
    return (value,)


@inner
def _gather(data: Values, starts: Int[Array, " window"], first: int, windows: Gathered) -> None:
    """Copy the windows to (step, channel, window), the order in which they are read."""
    for b in range(len(starts)):
        window = data[starts[b] :]
        for n in range(windows.shape[1]):
            for t in range(len(windows)):
                windows[t, n, b] = window[t, first + n]


@inner
def _forward(weights: ByWeight, tau: int, work: Workspace) -> None:
    """Fill `states` (after forcing) and `errors` (the predictions, before it)."""
    M, (length, N, batch) = len(work.W), work.windows.shape
    states, windows, errors, phi = work.states, work.windows, work.errors, work.activations[:batch]
    states[0], K = 0, work.inputs.shape[1]
    for b in range(batch):
        for n in range(N):
            if not math.isnan(windows[0, n, b]):
                for i in range(M):
                    states[0, b, i] += windows[0, n, b] * weights[M * (M + 2 + n) + i]
    for t in range(length - 1):
        z, following = states[t], states[t + 1]
        for k in range(K):
            for b in range(batch):
                z[b, k] = work.inputs[t, k, b]
        if t % tau == 0:
            is_whole = t == 0 or work.share == 1
            for n in range(N):
                for b in range(batch):
                    x, own = windows[t, n, b], z[b, K + n]
                    if not math.isnan(x):
                        z[b, K + n] = x if is_whole else own + work.share * (x - own)
        _diagonal_step((phi, following), (z, work.A, work.h, work.floor))
        add_product(following, phi[:, :M], work.W_transposed)
        for b in range(batch):
            for n in range(N):
                errors[t + 1, n, b] = following[b, K + n]


@inner
def _score(predictions: Flat, targets: Flat) -> tuple[float, int]:
    """Turn predictions into errors, in place; return their sum of squares and their number."""
    squares, count = 0.0, 0
    for i in range(len(targets)):
        observed = not math.isnan(targets[i])
        error = predictions[i] - targets[i] if observed else np.float32(0)
        predictions[i] = error
        squares += np.float64(error) * error
        count += observed
    return squares, count


@inner
def _backward(tau: int, work: Workspace) -> None:
    """Fill `gradient` with that of half the summed squared errors."""
    M, (length, N, batch) = len(work.W), work.windows.shape
    windows, errors, d_A, d_h = work.windows, work.errors, work.d_A, work.d_h
    d_A[:], d_h[:], work.d_W[:] = 0, 0, 0
    used, K = 0, work.inputs.shape[1]
    adjoint = work.adjoints[:batch]
    adjoint[:] = 0
    for t in range(length - 2, -1, -1):
        for b in range(batch):
            for n in range(N):
                adjoint[b, K + n] += errors[t + 1, n, b]
        set_product(work.carried, adjoint[:, :M], work.W)
        earlier = work.adjoints[used + batch : used + 2 * batch]
        _diagonal_adjoint(
            (earlier, work.activations[used : used + batch], d_A, d_h),
            (work.states[t], adjoint, work.carried, work.A, work.floor, d_A, d_h),
        )
        adjoint, used = earlier, used + batch
        if used == _BLOCK * batch or t == 0:
            add_product(work.d_W, work.adjoints[:used, :M].T, work.activations)
            adjoint, used = work.adjoints[:batch], 0
            _copy((adjoint,), (earlier,))
        for k in range(K):
            for b in range(batch):
                adjoint[b, k] = 0
        if t % tau == 0:
            is_whole, kept = t == 0 or work.share == 1, np.float32(1) - work.share
            for n in range(N):
                for b in range(batch):
                    if not math.isnan(windows[t, n, b]):
                        adjoint[b, K + n] = np.float32(0) if is_whole else kept * adjoint[b, K + n]
    _pack_gradient(adjoint, work)


@inner
def _pack_gradient(first_adjoint: States, work: Workspace) -> None:
    M, gradient = len(work.W), work.gradient
    gradient[:] = 0
    for i in range(M):
        for j in range(M):
            gradient[M + i * M + j] = work.d_W[i, j]
    for b in range(len(first_adjoint)):
        for i in range(M):
            gradient[i] += work.d_A[b, i]
            gradient[M + M * M + i] += work.d_h[b, i]
        for n in range(work.windows.shape[1]):
            x = work.windows[0, n, b]
            if not math.isnan(x):
                for i in range(M):
                    gradient[M * (M + 2 + n) + i] += x * first_adjoint[b, i]


@inner
def _radam(
    weights: ByWeight,
    first: ByWeight,
    second: ByWeight,
    gradient: ByWeight,
    shrink: float,
    step: Float[Array, "2"],
) -> None:
    size, adaptive = step[0], step[1] > 0
    for i in range(len(weights)):
        g = shrink * gradient[i]
        mean = BETA1 * first[i] + (1 - BETA1) * g
        square = BETA2 * second[i] + (1 - BETA2) * g * g
        first[i] = mean if abs(mean) > _NEGLIGIBLE else 0.0
        second[i] = square if square > _NEGLIGIBLE else 0.0
        divisor = math.sqrt(second[i]) + np.float32(EPSILON) if adaptive else np.float32(1)
        weights[i] -= size * first[i] / divisor
