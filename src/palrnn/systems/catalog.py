"""The systems that a study can simulate. A new one is an entry here, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass

from jaxtyping import Float

from palrnn.support.arrays import Array

State = Float[Array, " axis"]


@dataclass(frozen=True)
class System:
    """`velocity(x, out)` writes dx/dt, in Python that Numba can compile.

    `max_step` bounds the Runge-Kutta step, and `lyapunov` is the known spectrum per unit time.
    The flow escapes if one of its `positive_axes` turns negative, so noise acts on their logarithm.
    """

    label: str
    velocity: Callable[[State, State], None]
    dimension: int
    dt: float
    max_step: float
    lyapunov: tuple[float, ...] | None = None
    positive_axes: tuple[int, ...] = ()


def _lorenz63(x: State, out: State) -> None:
    out[0] = 10.0 * (x[1] - x[0])
    out[1] = x[0] * (28.0 - x[2]) - x[1]
    out[2] = x[0] * x[1] - 8.0 / 3.0 * x[2]


def _rossler(x: State, out: State) -> None:
    out[0] = -x[1] - x[2]
    out[1] = x[0] + 0.2 * x[1]
    out[2] = 0.2 + x[2] * (x[0] - 5.7)


def _lorenz96(x: State, out: State) -> None:
    for i in range(x.size):
        out[i] = (x[(i + 1) % x.size] - x[i - 2]) * x[i - 1] - x[i] + 8.0


SYSTEMS = {
    "lorenz63": System("Lorenz-63", _lorenz63, 3, 0.01, 0.01, (0.906, 0.0, -14.572)),
    "rossler": System("Rössler", _rossler, 3, 0.08, 0.02, (0.071, 0.0, -5.394), positive_axes=(2,)),
    "lorenz96": System("Lorenz-96", _lorenz96, 20, 0.04, 0.04),
}
