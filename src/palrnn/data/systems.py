"""Noisy recordings of chaotic benchmark systems."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from palrnn.support.arrays import Array
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

_SCALE_STEPS = 100_000
_BURN_IN_STEPS = 2_000


@dataclass(frozen=True)
class System:
    """`lyapunov` is the known spectrum per unit time; `max_step` bounds the RK4 step."""

    dt: float
    dimension: int
    lyapunov: tuple[float, ...] | None
    max_step: float


SYSTEMS = {
    "lorenz63": System(dt=0.01, dimension=3, lyapunov=(0.906, 0.0, -14.572), max_step=0.01),
    "rossler": System(dt=0.08, dimension=3, lyapunov=(0.071, 0.0, -5.394), max_step=0.02),
    "lorenz96": System(dt=0.04, dimension=20, lyapunov=None, max_step=0.04),
}


def simulate(
    name: str,
    steps: int,
    process_noise: float,
    observation_noise: float,
    seed: int,
    dt: float | None = None,
) -> Array:
    """A recording (steps, dimension) in the system's own units, after a burn-in.

    With sd the per-axis standard deviation of the noise-free flow, each step adds
    process_noise · sd · √dt · N(0, I) to the state and observation_noise · sd · N(0, I) to the
    record. Rössler's z, which must stay positive, gets process_noise · √dt · N(0, 1) on log z.
    """
    if name not in SYSTEMS:
        raise InputError(f"unknown system {name!r}: choose from {', '.join(SYSTEMS)}")
    system = SYSTEMS[name]
    dt = system.dt if dt is None else dt
    if not (steps >= 1 and 0 < dt < math.inf and process_noise >= 0 and observation_noise >= 0):
        raise InputError("a simulation needs steps ≥ 1, dt > 0 and noise levels ≥ 0")
    rng = generator("simulate", name, seed)
    scale = axis_scales(name)
    kick = process_noise * math.sqrt(dt) * scale
    if name == "rossler":
        kick[2] /= scale[2]
    start = _settled_state(name, rng)
    kicks = kick * rng.standard_normal((_BURN_IN_STEPS + steps, system.dimension))
    states = advance(name, start, dt, kicks)[_BURN_IN_STEPS:]
    if not np.isfinite(states).all():
        raise InputError(f"{name} diverges at process noise {process_noise}: lower the noise")
    return states + observation_noise * scale * rng.standard_normal(states.shape)


def advance(name: str, start: Array, dt: float, kicks: Array) -> Array:
    """The states that follow `start`, one for each row of process noise in `kicks`."""
    from palrnn.kernels import flows  # Numba is slow to import, and SYSTEMS is read at start-up.

    flow = {"lorenz63": flows.LORENZ63, "rossler": flows.ROSSLER, "lorenz96": flows.LORENZ96}[name]
    substeps = max(1, math.ceil(dt / SYSTEMS[name].max_step - 1e-9))
    return flows.integrate(flow, start, float(dt), substeps, kicks)


@cache
def axis_scales(name: str) -> Array:
    """The standard deviation of each axis on one fixed noise-free orbit."""
    system = SYSTEMS[name]
    start = _settled_state(name, generator("scale", name))
    scales = advance(name, start, system.dt, np.zeros((_SCALE_STEPS, system.dimension))).std(axis=0)
    scales.flags.writeable = False
    return scales


def _settled_state(name: str, rng: np.random.Generator) -> Array:
    system = SYSTEMS[name]
    start = rng.uniform(0.5, 3.0, system.dimension)
    return advance(name, start, system.dt, np.zeros((_SCALE_STEPS // 10, system.dimension)))[-1]
