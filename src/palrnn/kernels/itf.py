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
from palrnn.kernels.fused import Cell, Steps, fused
from palrnn.kernels.jit import hot_loop, inner
from palrnn.kernels.lanes import LANES, keep_rolled, lanes, total, where, whole_lanes, zeros
from palrnn.kernels.simd import add_product, aligned_zeros, padded
from palrnn.support.arrays import AnyArray, Array, ByWeight

# The gradient of W is summed over this many steps at once, while they are in the cache.
_BLOCK = 4
# A dead unit's moments would decay into denormals, which are very slow.
_NEGLIGIBLE = 1e-30
Row = Float[Array, " padded"]
Square = Float[Array, "latent padded"]
Flat = Float[Array, " value"]


class Workspace(NamedTuple):
    """Rows are padded to whole vectors.

    `windows` holds each window as it lies in the data, after as many places as there are inputs.
    So a vector that is loaded at a step has each channel in the lane of its unit, and adding
    `blank`, which is NaN for the other units, hides the rest.
    """

    A: Row
    h: Row
    floor: Row
    W: Square
    W_transposed: Square
    windows: Float[Array, "window value"]
    blank: Float[Array, " observed"]
    zero: Row
    states: Float[Array, "time window padded"]
    unforced: Float[Array, "time window observed"]
    activations: Float[Array, "row padded"]
    adjoints: Float[Array, "row+window padded"]
    d_A: Row
    d_h: Row
    d_W: Square
    gradient: ByWeight
    channels: int
    inputs: int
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
    def array(*shape: int) -> AnyArray:
        return aligned_zeros(*shape, dtype=np.float32)

    width, computed = whole_lanes(latent), padded(latent, np.float32)
    floor, blank = array(width), array(whole_lanes(inputs + channels))
    floor[: latent - gated] = -np.inf
    blank[:inputs] = blank[inputs + channels :] = np.nan
    rows = batch * _BLOCK
    return Workspace(
        A=array(width),
        h=array(width),
        floor=floor,
        W=array(latent, computed),
        W_transposed=array(latent, computed),
        windows=array(batch, (steps + 1) * (channels + inputs) + inputs + LANES),
        blank=blank,
        zero=array(width),
        states=array(steps + 1, batch, width),
        unforced=array(steps + 1, batch, len(blank)),
        activations=array(rows, width),
        adjoints=array(rows + batch, width),
        d_A=array(width),
        d_h=array(width),
        d_W=array(latent, computed),
        gradient=array(latent * (latent + 2 + channels)),
        channels=channels,
        inputs=inputs,
        share=np.float32(share),
    )


@hot_loop
def run_updates(
    weights: ByWeight,
    first_moment: ByWeight,
    second_moment: ByWeight,
    data: Flat,
    starts: Int[Array, "update window"],
    tau: int,
    schedule: Float[Array, "update 2"],
    clip: float,
    work: Workspace,
    losses: Float[Array, " update"],
) -> None:
    """For each row of `starts`, find the mean squared error and put its gradient in `work`.

    As far as `schedule` reaches, also update in place by RAdam.
    """
    gradient = work.gradient
    for update in range(len(starts)):
        _begin(weights, data, starts[update], work)
        _forward(tau, work)
        squares, count = _backward(tau, work)
        _pack_gradient(work)
        loss, squared_norm = squares / max(count, 1), 0.0
        for i in range(len(weights)):
            gradient[i] *= 2 / max(count, 1)
            squared_norm += np.float64(gradient[i]) * gradient[i]
        if not math.isfinite(loss + squared_norm):
            losses[update] = np.nan
            continue
        losses[update] = loss
        if update >= len(schedule):
            continue
        shrink = min(1.0, clip / (math.sqrt(squared_norm) + 1e-6))
        size, adaptive = schedule[update, 0], schedule[update, 1] > 0
        for i in range(len(weights)):
            g = shrink * gradient[i]
            mean = BETA1 * first_moment[i] + (1 - BETA1) * g
            square = BETA2 * second_moment[i] + (1 - BETA2) * g * g
            first_moment[i] = mean if abs(mean) > _NEGLIGIBLE else 0.0
            second_moment[i] = square if square > _NEGLIGIBLE else 0.0
            root = math.sqrt(second_moment[i]) + np.float32(EPSILON)
            weights[i] -= size * first_moment[i] / (root if adaptive else np.float32(1))


@inner
def _begin(weights: ByWeight, data: Flat, starts: Int[Array, " window"], work: Workspace) -> None:
    """Unpack the weights, copy the windows, and set the first states."""
    keep_rolled()
    M, N, K, windows = len(work.W), work.channels, work.inputs, work.windows
    size = len(work.states) * (N + K)
    for i in range(M):
        work.A[i], work.h[i] = weights[i], weights[M + M * M + i]
        work.d_A[i] = work.d_h[i] = 0
        for j in range(M):
            work.W[i, j] = work.W_transposed[j, i] = weights[M + i * M + j]
            work.d_W[i, j] = 0
    for b in range(len(starts)):
        first, z = starts[b] * (N + K), work.states[0, b]
        for i in range(0, size - LANES + 1, LANES):
            lanes(windows)[b, K + i] = lanes(data)[first + i]
        for i in range(size - size % LANES, size):
            windows[b, K + i] = data[first + i]
        for i in range(len(z)):
            z[i] = work.adjoints[b, i] = 0
        for n in range(N):
            x = windows[b, K + n]
            if not math.isnan(x):
                for i in range(M):
                    z[i] += x * weights[M * (M + 2 + n) + i]
        for i in range(len(z)):
            work.activations[b, i] = work.floor[i] if z[i] < work.floor[i] else z[i]


@fused
def _step(z: Cell, following: Cell, activation: Cell, A: Cell, h: Cell, floor: Cell) -> Steps:
    predicted = yield A.get() * z.get() + h.get()
    following.set(predicted)
    activation.set(predicted.at_least(floor.get()))


@fused
def _step_back(
    z: Cell,
    later: Cell,
    earlier: Cell,
    activation: Cell,
    A: Cell,
    floor: Cell,
    d_A: Cell,
    d_h: Cell,
) -> Steps:
    activation.set(z.get().at_least(floor.get()))
    d_A.set(d_A.get() + later.get() * z.get())
    d_h.set(d_h.get() + later.get())
    carried = yield None
    earlier.set(A.get() * later.get() + carried.where_above(z.get(), floor.get()))


@inner
def _forward(tau: int, work: Workspace) -> None:
    """Fill `states`, and where they are forced keep what they were in `unforced`."""
    keep_rolled()
    M, N, K, (length, batch, _) = len(work.W), work.channels, work.inputs, work.states.shape
    phi, next_phi, due = work.activations[:batch], work.activations[batch:], 0
    for t in range(length - 1):
        z, at = work.states[t], t * (N + K)
        if t == due:
            pull, due = work.share if t else np.float32(1), due + tau
            for i in range(0, len(work.blank), LANES):
                blank, floor = lanes(work.blank)[i], lanes(work.floor)[i]
                for b in range(batch):
                    x, own = lanes(work.windows)[b, at + i] + blank, lanes(z)[b, i]
                    lanes(work.unforced)[t, b, i] = own
                    own = where(x == x, own * (1 - pull) + x * pull, own)
                    lanes(z)[b, i], lanes(phi)[b, i] = own, where(own < floor, floor, own)
        for k in range(K):
            for b in range(batch):
                z[b, k] = phi[b, k] = work.windows[b, at + K + N + k]
        arrays = z, work.states[t + 1], next_phi, work.A, work.h, work.floor
        _step(phi[:batch, :M], work.W_transposed, arrays)
        phi, next_phi = next_phi, phi


@inner
def _backward(tau: int, work: Workspace) -> tuple[float, float]:
    """Sum the squared errors and count them, and take the adjoint of half the sum back to t = 0."""
    keep_rolled()
    M, N, K, (length, batch, width) = len(work.W), work.channels, work.inputs, work.states.shape
    adjoints, squares, count = work.adjoints, zeros(), zeros()
    used, due = 0, (length - 2) // tau * tau
    for t in range(length - 1, 0, -1):
        adjoint, predicted, kept = adjoints[used : used + batch], work.states[t], np.float32(1)
        if t == due:
            predicted, kept, due = work.unforced[t], kept - work.share, due - tau
        for i in range(0, len(work.blank), LANES):
            blank, at = lanes(work.blank)[i], t * (N + K) + i
            summed, counted = lanes(work.zero)[0], lanes(work.zero)[0]
            for b in range(batch):
                x, own = lanes(work.windows)[b, at] + blank, lanes(adjoint)[b, i]
                error = lanes(predicted)[b, i] - x
                lanes(adjoint)[b, i] = where(x == x, own * kept + error, own)
                summed = where(x == x, summed + error * error, summed)
                counted = where(x == x, counted + 1, counted)
            squares, count = squares + summed, count + counted
        earlier, phi = adjoints[used + batch :], work.activations[used:]
        arrays = work.states[t - 1], adjoint, earlier, phi, work.A, work.floor, work.d_A, work.d_h
        _step_back(adjoint[:, :M], work.W, arrays)
        for k in range(K):
            for b in range(batch):
                earlier[b, k] = 0
        used += batch
        if used == len(work.activations) or t == 1:
            add_product(work.d_W, adjoints[:used, :M].T, work.activations)
            for i in range(0, batch * width, LANES):
                lanes(adjoints)[0, i] = lanes(earlier)[0, i]
            used = 0
    return total(squares), total(count)


@inner
def _pack_gradient(work: Workspace) -> None:
    keep_rolled()
    M, N, K, gradient = len(work.W), work.channels, work.inputs, work.gradient
    for i in range(M):
        gradient[i], gradient[M + M * M + i] = work.d_A[i], work.d_h[i]
        for j in range(M):
            gradient[M + i * M + j] = work.d_W[i, j]
    for i in range(M * (M + 2), len(gradient)):
        gradient[i] = 0
    for b in range(len(work.windows)):
        x, adjoint = work.windows[b, K:], work.adjoints[b]
        for n in range(N):
            if not math.isnan(x[n]):
                adjoint[K + n] = 0
        for n in range(N):
            if not math.isnan(x[n]):
                for i in range(M):
                    gradient[M * (M + 2 + n) + i] += x[n] * adjoint[i]
