"""One long noise-free orbit of a system, cut into stretches, and its Lyapunov exponents.

The first stretch is the one that is recorded. The exponents come from nearby orbits over all
stretches, by Benettin's method. One below about −10 per row is limited by rounding.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Float

from benchmarks.attractors.integration import NO_WEIGHTS, compile_field, run
from benchmarks.attractors.systems import System
from palrnn.support.arrays import Array, Values
from palrnn.support.files import read_arrays, write_arrays
from palrnn.systems.catalog import State

STRETCHES = 8
"""The first is recorded, the second is D_stsp's reference, and the others give its floor."""

_TOLERANCE = 1e-8
_MOST_STEPS = 100_000
_PIECES = 4


@dataclass(frozen=True)
class Truth:
    """Exponents are per row. Their standard errors come from 32 pieces of the orbit."""

    stretches: Float[Array, "stretch time axis"]
    exponents: Float[Array, " axis"]
    exponents_se: Float[Array, " axis"]

    def save(self, path: Path) -> None:
        write_arrays(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_arrays(path))

    @property
    def flaw(self) -> str:
        """Why the orbit is no use as an attractor, if it is not."""
        if not np.isfinite(self.stretches).all():
            return "its orbit escapes"
        first, last, whole = (
            np.ptp(part, axis=(0, 1))
            for part in (self.stretches[:1], self.stretches[-1:], self.stretches)
        )
        if (last <= 1e-3 * np.maximum(first, np.abs(self.stretches[-1, -1]))).all():
            return "its orbit comes to rest"
        return "its orbit drifts" if (whole > 4 * np.minimum(first, last)).any() else ""


def simulate(system: System, rows: int) -> Truth:
    """Stretches of one orbit, and not new starts, since some systems have several attractors."""
    field, size = compile_field(system.formulas), len(system.start)

    def orbit(
        start: State, scale: State, length: int, exponents: int
    ) -> tuple[Values, Float[Array, "time exponent"]]:
        dt = system.dt or 0.0
        return run(field, NO_WEIGHTS, start, scale, dt, length, exponents, _TOLERANCE, _MOST_STEPS)

    start = np.array(system.start, dtype=float)
    burn_in = orbit(start, np.full(size, np.abs(start).max()), rows // 5, 0)[0]
    values, growth = orbit(burn_in[-1], burn_in.std(axis=0), STRETCHES * rows, size)
    pieces = growth.reshape(STRETCHES * _PIECES, -1, size).mean(axis=1)
    order = np.argsort(-pieces.mean(axis=0))
    error = pieces.std(axis=0, ddof=1) / np.sqrt(len(pieces))
    return Truth(values.reshape(STRETCHES, rows, size), pieces.mean(axis=0)[order], error[order])
