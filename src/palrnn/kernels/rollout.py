"""Free-running orbits of the AL-RNN, and the growth of perturbations along them."""

import numpy as np

from palrnn.kernels.jit import kernel
from palrnn.support.arrays import Array

DIVERGENCE_BOUND = 1e6


@kernel
def run(
    A: Array,
    columns: Array,
    h: Array,
    n_gated: int,
    start: Array,
    steps: int,
    kept_units: int,
    process_sd: Array,
    gate_noise: float,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """The first `kept_units` of each new state, and the gates (steps, P) that led to it.

    `columns` is Wᵀ. An empty `process_sd` switches all noise off.
    """
    size = A.size
    linear = size - n_gated
    noisy = process_sd.size > 0
    states = np.full((steps, kept_units), np.nan)
    gates = np.zeros((steps, n_gated), dtype=np.bool_)
    z, following = start.copy(), np.empty(size)
    for t in range(steps):
        for i in range(size):
            following[i] = A[i] * z[i] + h[i]
        for k in range(size):
            value = z[k]
            if k >= linear:
                utility = value + gate_noise * rng.standard_normal() if noisy else value
                if utility <= 0:
                    continue
                gates[t, k - linear] = True
            for i in range(size):
                following[i] += columns[k, i] * value
        if noisy:
            for i in range(size):
                following[i] += process_sd[i] * rng.standard_normal()
        for i in range(size):
            if not abs(following[i]) < DIVERGENCE_BOUND:
                return states, gates
            # Subnormal numbers would make a decaying orbit a hundred times slower.
            z[i] = following[i] if abs(following[i]) > 1e-150 else 0.0
        for i in range(kept_units):
            states[t, i] = z[i]
    return states, gates


@kernel
def log_stretches(A: Array, columns: Array, gates: Array, frame: Array) -> Array:
    """log |R_ii| of each step's QR, (steps, count), for the orthonormal rows of `frame`."""
    count, size = frame.shape
    linear = size - gates.shape[1]
    stretches = np.empty((len(gates), count))
    frame, moved = frame.copy(), np.empty(size)
    for t in range(len(gates)):
        for row in range(count):
            for i in range(size):
                moved[i] = A[i] * frame[row, i]
            for k in range(size):
                if k < linear or gates[t, k - linear]:
                    value = frame[row, k]
                    for i in range(size):
                        moved[i] += columns[k, i] * value
            for earlier in range(row):
                overlap = 0.0
                for i in range(size):
                    overlap += moved[i] * frame[earlier, i]
                for i in range(size):
                    moved[i] -= overlap * frame[earlier, i]
            square = 0.0
            for i in range(size):
                square += moved[i] * moved[i]
            length = max(np.sqrt(square), 1e-150)
            stretches[t, row] = np.log(length)
            for i in range(size):
                frame[row, i] = moved[i] / length if abs(moved[i]) > 1e-100 else 0.0
    return stretches
