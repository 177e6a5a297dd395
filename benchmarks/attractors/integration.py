"""Orbits and Lyapunov exponents of any flow or map, in compiled code.

A field is a compiled `f(x, weights, out)`: dx/dt of a flow, or the next state of a map (dt = 0).
"""

import math
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from jaxtyping import Float
from scipy.integrate import RK45

from palrnn.support.arrays import Array, Values

FIELD = "void(float64[::1], float64[::1], float64[::1])"
NO_WEIGHTS = np.empty(0)

_STAGES = np.vstack([np.pad(RK45.A, ((0, 0), (0, 1))), RK45.B])
_ERROR = RK45.E.copy()
_SEPARATION = 1e-7
_ESCAPE = 1e6


def compile_field(formulas: Sequence[str]) -> Any:
    lines = [f"x{axis} = x[{axis}]" for axis in range(len(formulas))]
    lines += [f"out[{axis}] = {formula}" for axis, formula in enumerate(formulas)]
    names: dict[str, Any] = {"math": math}
    exec("def field(x, weights, out): " + "; ".join(lines), names)
    return numba.cfunc(FIELD, error_model="numpy")(names["field"])


@numba.njit(cache=True, error_model="numpy")
def run(
    field: Any,
    weights: Float[Array, " weight"],
    start: Float[Array, " axis"],
    scale: Float[Array, " axis"],
    dt: float,
    rows: int,
    exponents: int,
    tolerance: float,
    most_steps: int,
) -> tuple[Values, Float[Array, "time exponent"]]:
    """The rows after `start`, and each row's log growth of the leading perturbations.

    The perturbations are nearby orbits, made orthogonal after each row (Benettin's method).
    Both are NaN once the orbit escapes, or needs more than `most_steps` steps for a row.
    """
    size = start.size
    values, growth = np.full((rows, size), np.nan), np.full((rows, exponents), np.nan)
    bundle, trial = np.empty((1 + exponents, size)), np.empty((1 + exponents, size))
    slopes, frame = np.empty((7, 1 + exponents, size)), np.empty((exponents, size))
    for k in range(exponents):
        frame[k] = np.cos((k + 0.3) * (np.arange(size) + 0.5)) / size
    bundle[0], step = start, dt
    for row in range(rows):
        for k in range(exponents):
            for i in range(size):
                bundle[1 + k, i] = bundle[0, i] + _SEPARATION * scale[i] * frame[k, i]
        if dt == 0:
            for k in range(1 + exponents):
                field(bundle[k], weights, trial[k])
            bundle, trial = trial, bundle
        else:
            step = _advance(
                field, weights, bundle, trial, slopes, scale, dt, step, tolerance, most_steps
            )
        for i in range(size):
            if not abs(bundle[0, i] - start[i]) < _ESCAPE * scale[i] or step < 0:
                return values, growth
            values[row, i] = bundle[0, i]
        for k in range(exponents):
            for i in range(size):
                frame[k, i] = (bundle[1 + k, i] - bundle[0, i]) / (_SEPARATION * scale[i])
            growth[row, k] = _orthonormalise(frame, k)
    return values, growth


@numba.njit(error_model="numpy", _nrt=False)
def _advance(
    field: Any,
    weights: Float[Array, " weight"],
    bundle: Float[Array, "orbit axis"],
    trial: Float[Array, "orbit axis"],
    slopes: Float[Array, "stage orbit axis"],
    scale: Float[Array, " axis"],
    dt: float,
    step: float,
    tolerance: float,
    most_steps: int,
) -> float:
    """Dormand-Prince over `dt`, with shared steps. Returns the next step, or −1 on failure."""
    orbits, size = bundle.shape
    left = dt
    for _ in range(most_steps):
        reach, error = left / np.ceil(left / step), 1e-10
        for k in range(orbits):
            for stage in range(7):
                for i in range(size):
                    slope = 0.0
                    for earlier in range(stage):
                        slope += _STAGES[stage, earlier] * slopes[earlier, k, i]
                    trial[k, i] = bundle[k, i] + reach * slope
                field(trial[k], weights, slopes[stage, k])
            for i in range(size):
                slope = 0.0
                for stage in range(7):
                    slope += _ERROR[stage] * slopes[stage, k, i]
                miss = abs(reach * slope) / (tolerance * scale[i])
                error = max(error, miss if np.isfinite(miss) else 1e10)
        step = reach * min(5.0, max(0.2, 0.9 * error**-0.2))
        if error <= 1:
            for k in range(orbits):
                for i in range(size):
                    bundle[k, i] = trial[k, i]
            left -= reach
            if left <= 0:
                return step
    return -1.0


@numba.njit(error_model="numpy", _nrt=False)
def _orthonormalise(frame: Float[Array, "exponent axis"], k: int) -> float:
    """Gram-Schmidt on row k. Returns the log of the length that it had left."""
    size = frame.shape[1]
    for earlier in range(k):
        overlap = 0.0
        for i in range(size):
            overlap += frame[k, i] * frame[earlier, i]
        for i in range(size):
            frame[k, i] -= overlap * frame[earlier, i]
    square = 0.0
    for i in range(size):
        square += frame[k, i] ** 2
    if square < 1e-40:  # It shrank below rounding, so any direction will do for the next row.
        frame[k, k] = square = 1e-20
        square **= 2
    for i in range(size):
        frame[k, i] /= np.sqrt(square)
    return 0.5 * np.log(square)
