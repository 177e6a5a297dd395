"""Runge-Kutta integration of a flow."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from jaxtyping import Bool, Float

from palrnn.kernels.jit import kernel
from palrnn.support.arrays import Array


@cache
def compiled_velocity(velocity: Callable[..., None]) -> Any:
    """As a function pointer, so that one compiled integrator serves every flow."""
    return numba.cfunc("void(float64[::1], float64[::1])")(velocity)


@kernel
def integrate(
    velocity: Any,
    start: Float[Array, " axis"],
    dt: float,
    substeps: int,
    kicks: Float[Array, "time axis"],
    on_logarithm: Bool[Array, " axis"],
) -> Float[Array, "time axis"]:
    """The state after each step of length dt; kicks[t] is added at the end of step t."""
    steps, size = kicks.shape
    states = np.empty((steps, size))
    x, probe, slopes = start.copy(), np.empty(size), np.empty((4, size))
    step = dt / substeps
    for t in range(steps):
        for _ in range(substeps):
            velocity(x, slopes[0])
            for stage in range(1, 4):
                reach = step if stage == 3 else step / 2
                for i in range(size):
                    probe[i] = x[i] + reach * slopes[stage - 1, i]
                velocity(probe, slopes[stage])
            for i in range(size):
                x[i] += step / 6 * (slopes[0, i] + 2 * (slopes[1, i] + slopes[2, i]) + slopes[3, i])
        for i in range(size):
            x[i] = x[i] * np.exp(kicks[t, i]) if on_logarithm[i] else x[i] + kicks[t, i]
            states[t, i] = x[i]
    return states
