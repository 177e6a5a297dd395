"""Free-running orbits of the AL-RNN, and the growth of perturbations along them."""

import numpy as np
from jaxtyping import Bool, Float

from palrnn.kernels.jit import inlined, kernel
from palrnn.support.arrays import Array

DIVERGENCE_BOUND = 1e6
State = Float[Array, " latent"]
Columns = Float[Array, "latent latent"]
"""Wᵀ, so that each unit's outgoing weights are contiguous."""


@inlined
def _step(
    A: State, columns: Columns, drive: State, z: State, gates: Bool[Array, " gate"], out: State
) -> None:
    """The twin of `Equations.step`. With a drive of zero it applies the Jacobian."""
    linear = len(z) - len(gates)
    for i in range(len(z)):
        out[i] = A[i] * z[i] + drive[i]
    for k in range(len(z)):
        if k < linear or gates[k - linear]:
            value = z[k]
            for i in range(len(z)):
                out[i] += columns[k, i] * value


@kernel
def run(
    A: State,
    columns: Columns,
    drives: Float[Array, "#time latent"],
    n_gated: int,
    start: State,
    steps: int,
    kept_units: int,
    process_sd: Float[Array, " noisy_unit"],
    gate_noise: float,
    rng: np.random.Generator,
) -> tuple[Float[Array, "time kept"], Bool[Array, "time gate"]]:
    """The first `kept_units` of each new state, and the gates that led to it.

    `drives` holds h + C u for each step, or one row for all. An empty `process_sd` means no noise.
    """
    size, noisy = A.size, process_sd.size > 0
    states = np.full((steps, kept_units), np.nan)
    gates = np.zeros((steps, n_gated), dtype=np.bool_)
    z, following = start.copy(), np.empty(size)
    for t in range(steps):
        for j in range(n_gated):
            value = z[size - n_gated + j]
            gates[t, j] = (value + gate_noise * rng.standard_normal() if noisy else value) > 0
        _step(A, columns, drives[min(t, len(drives) - 1)], z, gates[t], following)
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
def log_stretches(
    A: State,
    columns: Columns,
    gates: Bool[Array, "time gate"],
    frame: Float[Array, "exponent latent"],
) -> Float[Array, "time exponent"]:
    """log |R_ii| of each step's QR, for the orthonormal rows of `frame`."""
    count, size = frame.shape
    stretches = np.empty((len(gates), count))
    frame, moved, no_drive = frame.copy(), np.empty(size), np.zeros(size)
    for t in range(len(gates)):
        for row in range(count):
            _step(A, columns, no_drive, frame[row], gates[t], moved)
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
