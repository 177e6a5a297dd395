"""Identity teacher forcing on a GPU: forward pass, adjoint and RAdam in one Triton kernel.

One program takes one model through many updates. It treats ROWS windows at a time as one tile of
states (ROWS, WIDTH), so each step is one `tl.dot` forward and two backward. Padding holds zeros.
The weights' order, missing values and skipped updates are as in `palrnn.kernels.itf`.
"""

import triton
import triton.language as tl

from palrnn.kernels.constants import BETA1, BETA2, EPSILON

# The least side of a tile that tl.dot takes.
ROWS = tl.constexpr(16)
_BETA1, _BETA2, _EPSILON = map(tl.constexpr, (BETA1, BETA2, EPSILON))


# Left alone, Triton would compile once more for a count that is 1 or a multiple of 16.
@triton.jit(do_not_specialize=["updates", "steps"])
def run_updates(
    weights: tl.tensor,
    first_moments: tl.tensor,
    second_moments: tl.tensor,
    data: tl.tensor,
    starts: tl.tensor,
    taus: tl.tensor,
    schedule: tl.tensor,
    states: tl.tensor,
    losses: tl.tensor,
    updates: int,
    steps: int,
    clip: float,
    BATCH: tl.constexpr,
    M: tl.constexpr,
    P: tl.constexpr,
    N: tl.constexpr,
    WIDTH: tl.constexpr,
    INPUTS: tl.constexpr,
    PRECISION: tl.constexpr,
    SHARE: tl.constexpr,
) -> None:
    """Update in place. `states` is scratch, (models, steps, ROWS, WIDTH).

    WIDTH and INPUTS are M and N, padded to powers of two of at least 16.
    """
    model = tl.program_id(0).to(tl.int64)
    weights += model * (M * (M + 2 + N))
    first_moments += model * (M * (M + 2 + N))
    second_moments += model * (M * (M + 2 + N))
    starts += model * updates * BATCH
    losses += model * updates
    # A tau past the window forces at t = 0 alone, whatever its size.
    tau = tl.minimum(tl.load(taus + model), steps).to(tl.int32)

    row, unit, channel = tl.arange(0, ROWS), tl.arange(0, WIDTH), tl.arange(0, INPUTS)
    states += model * steps * (ROWS * WIDTH) + row[:, None] * WIDTH + unit[None, :]
    at_A, at_h, in_vector = unit, M + M * M + unit, unit < M
    at_W = M + unit[:, None] * M + unit[None, :]
    in_W = in_vector[:, None] & in_vector[None, :]
    at_B = M * (M + 2) + channel[:, None] * M + unit[None, :]
    in_B = (channel < N)[:, None] & in_vector[None, :]
    linear = (unit < M - P)[None, :]

    for update in range(updates):
        A = tl.load(weights + at_A, in_vector, 0.0)[None, :]
        d_A, d_h = tl.zeros((ROWS, WIDTH), tl.float32), tl.zeros((ROWS, WIDTH), tl.float32)
        d_W, d_B = tl.zeros((WIDTH, WIDTH), tl.float32), tl.zeros((INPUTS, WIDTH), tl.float32)
        squares, scored = tl.zeros((ROWS, WIDTH), tl.float32), tl.zeros((ROWS, WIDTH), tl.int32)

        for first in range(0, BATCH, ROWS):
            real = first + row < BATCH
            window = data + tl.load(starts + update * BATCH + first + row, real, 0)[:, None] * N
            x_at, observed = window + unit[None, :], real[:, None] & (unit < N)[None, :]
            x_0 = tl.load(window + channel[None, :], real[:, None] & (channel < N)[None, :], 0.0)
            x_0 = tl.where(x_0 == x_0, x_0, 0.0)

            z = tl.dot(x_0, tl.load(weights + at_B, in_B, 0.0), input_precision=PRECISION)
            # Padded rows are never forced, so with a bias they could overflow.
            h = tl.where(real[:, None], tl.load(weights + at_h, in_vector, 0.0)[None, :], 0.0)
            W_transposed = tl.load(weights + tl.trans(at_W), in_W, 0.0)
            x = tl.load(x_at, observed, float("nan"))
            for t in range(steps):
                x_next = tl.load(x_at + (t + 1) * N, observed, float("nan"))
                tl.store(states + t * (ROWS * WIDTH), z)
                z = tl.where((x == x) & (t % tau == 0), _target(z, x, t, SHARE), z)
                z = tl.dot(_phi(z, linear), W_transposed, A * z + h, input_precision=PRECISION)
                x = x_next
                error = tl.where(x == x, z - x, 0.0)
                squares += error * error
                scored += (x == x).to(tl.int32)
            # Another thread may read what this one stored.
            tl.debug_barrier()

            # The adjoint is that of half the summed squared errors.
            adjoint = tl.where(x == x, z - x, 0.0)
            W = tl.load(weights + at_W, in_W, 0.0)
            predicted = tl.load(states + (steps - 1) * (ROWS * WIDTH))
            x = tl.load(x_at + (steps - 1) * N, observed, float("nan"))
            for back in range(steps):
                now = steps - 1 - back
                # Loaded a step ahead, so that the products hide the wait for memory.
                before = tl.maximum(now - 1, 0)
                predicted_before = tl.load(states + before * (ROWS * WIDTH))
                x_before = tl.load(x_at + before * N, observed, float("nan"))
                forced = (x == x) & (now % tau == 0)
                z = tl.where(forced, _target(predicted, x, now, SHARE), predicted)
                d_A += adjoint * z
                d_h += adjoint
                d_W = tl.dot(tl.trans(adjoint), _phi(z, linear), d_W, input_precision=PRECISION)
                through_W = tl.dot(adjoint, W, input_precision=PRECISION)
                adjoint = A * adjoint + tl.where(linear | (z > 0), through_W, 0.0)
                adjoint = tl.where(forced, _target(adjoint, 0.0, now, SHARE), adjoint)
                adjoint += tl.where((x == x) & (now > 0), predicted - x, 0.0)
                predicted, x = predicted_before, x_before
            d_B = tl.dot(tl.trans(x_0), adjoint, d_B, input_precision=PRECISION)
            tl.debug_barrier()

        count = tl.maximum(tl.sum(scored), 1).to(tl.float64)
        loss = tl.sum(squares.to(tl.float64)) / count
        sum_A, sum_h = tl.sum(d_A, axis=0), tl.sum(d_h, axis=0)
        squared = _squares(sum_A) + _squares(d_W) + _squares(sum_h) + _squares(d_B)
        norm = 2 / count * tl.sqrt(squared)
        taken = loss + norm < float("inf")
        tl.store(losses + update, tl.where(taken, loss, float("nan")))
        if taken:
            scale = (2 / count * tl.minimum(1.0, clip / (norm + 1e-6))).to(tl.float32)
            optimiser = (weights, first_moments, second_moments, schedule + 2 * update)
            _radam(optimiser, at_A, in_vector, scale * sum_A)
            _radam(optimiser, at_W, in_W, scale * d_W)
            _radam(optimiser, at_h, in_vector, scale * sum_h)
            _radam(optimiser, at_B, in_B, scale * d_B)
        tl.debug_barrier()


@triton.jit
def _target(z: tl.tensor, x: tl.tensor, t: tl.tensor, SHARE: tl.constexpr) -> tl.tensor:
    """Where forcing takes z: the whole way to x in the first step, and a share of it later."""
    if SHARE != 1:
        x = tl.where(t == 0, x, z + SHARE * (x - z))
    return x


@triton.jit
def _phi(z: tl.tensor, linear: tl.tensor) -> tl.tensor:
    return tl.where(linear | (z > 0), z, 0.0)


@triton.jit
def _squares(gradient: tl.tensor) -> tl.tensor:
    # In float64, so that a huge gradient is clipped and not taken for an overflow.
    wide = gradient.to(tl.float64)
    return tl.sum(wide * wide)


@triton.jit
def _radam(optimiser: tl.tuple, at: tl.tensor, mask: tl.tensor, gradient: tl.tensor) -> None:
    weights, first_moments, second_moments, step = optimiser
    mean = _BETA1 * tl.load(first_moments + at, mask, 0.0) + (1 - _BETA1) * gradient
    square = _BETA2 * tl.load(second_moments + at, mask, 0.0) + (1 - _BETA2) * gradient * gradient
    divisor = tl.where(tl.load(step + 1) > 0, tl.sqrt_rn(square) + _EPSILON, 1.0)
    moved = tl.load(weights + at, mask, 0.0) - tl.load(step) * mean / divisor
    # A small tile is held by several warps, and all must have read it before one writes.
    tl.debug_barrier()
    tl.store(first_moments + at, mean, mask)
    tl.store(second_moments + at, square, mask)
    tl.store(weights + at, moved, mask)
