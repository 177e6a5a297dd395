"""Runge-Kutta integration of the benchmark systems."""

import numpy as np

from palrnn.kernels.jit import kernel
from palrnn.support.arrays import Array

LORENZ63, ROSSLER, LORENZ96 = 0, 1, 2


@kernel
def _velocity(flow: int, x: Array, out: Array) -> None:
    if flow == LORENZ63:
        out[0] = 10.0 * (x[1] - x[0])
        out[1] = x[0] * (28.0 - x[2]) - x[1]
        out[2] = x[0] * x[1] - 8.0 / 3.0 * x[2]
    elif flow == ROSSLER:
        out[0] = -x[1] - x[2]
        out[1] = x[0] + 0.2 * x[1]
        out[2] = 0.2 + x[2] * (x[0] - 5.7)
    else:
        for i in range(x.size):
            out[i] = (x[(i + 1) % x.size] - x[i - 2]) * x[i - 1] - x[i] + 8.0


@kernel
def integrate(flow: int, start: Array, dt: float, substeps: int, kicks: Array) -> Array:
    """The state after each step of length dt; kicks[t] is added at the end of step t.

    Rössler's third kick is added to log z: that flow escapes to infinity once z is negative.
    """
    steps, size = kicks.shape
    states = np.empty((steps, size))
    x, probe, slopes = start.copy(), np.empty(size), np.empty((4, size))
    step = dt / substeps
    for t in range(steps):
        for _ in range(substeps):
            _velocity(flow, x, slopes[0])
            for stage in range(1, 4):
                reach = step if stage == 3 else step / 2
                for i in range(size):
                    probe[i] = x[i] + reach * slopes[stage - 1, i]
                _velocity(flow, probe, slopes[stage])
            for i in range(size):
                x[i] += step / 6 * (slopes[0, i] + 2 * (slopes[1, i] + slopes[2, i]) + slopes[3, i])
        for i in range(size):
            if flow == ROSSLER and i == 2:
                x[i] *= np.exp(kicks[t, i])
            else:
                x[i] += kicks[t, i]
            states[t, i] = x[i]
    return states
