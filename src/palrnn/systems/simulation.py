"""Noisy recordings of chaotic benchmark systems."""

import math
from functools import cache

import numpy as np
from jaxtyping import Float

from palrnn.kernels.flows import compiled_velocity, integrate
from palrnn.support.arrays import Array, Values
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator
from palrnn.systems.catalog import SYSTEMS, State

_SCALE_STEPS = 100_000
_BURN_IN_STEPS = 2_000


def simulate(
    name: str,
    steps: int,
    process_noise: float,
    observation_noise: float,
    seed: int,
    dt: float | None = None,
) -> Values:
    """A recording in the system's own units, after a burn-in.

    With sd the per-axis standard deviation of the noise-free flow, each step adds
    process_noise · sd · √dt · N(0, I) to the state and observation_noise · sd · N(0, I) to the
    record. An axis that must stay positive gets process_noise · √dt · N(0, 1) on its logarithm.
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
    for axis in system.positive_axes:
        kick[axis] /= scale[axis]
    start = _settled_state(name, rng)
    kicks = kick * rng.standard_normal((_BURN_IN_STEPS + steps, system.dimension))
    states = advance(name, start, dt, kicks)[_BURN_IN_STEPS:]
    if not np.isfinite(states).all():
        raise InputError(f"{name} diverges at process noise {process_noise}: lower the noise")
    return states + observation_noise * scale * rng.standard_normal(states.shape)


def advance(name: str, start: State, dt: float, kicks: Float[Array, "time axis"]) -> Values:
    """The states that follow `start`, one for each row of process noise in `kicks`."""
    system = SYSTEMS[name]
    substeps = max(1, math.ceil(dt / system.max_step - 1e-9))
    positive = np.isin(range(system.dimension), system.positive_axes)
    return integrate(
        compiled_velocity(system.velocity), start, float(dt), substeps, kicks, positive
    )


@cache
def axis_scales(name: str) -> State:
    """The standard deviation of each axis on one fixed noise-free orbit."""
    system = SYSTEMS[name]
    start = _settled_state(name, generator("scale", name))
    scales = advance(name, start, system.dt, np.zeros((_SCALE_STEPS, system.dimension))).std(axis=0)
    scales.flags.writeable = False
    return scales


def _settled_state(name: str, rng: np.random.Generator) -> State:
    system = SYSTEMS[name]
    start = rng.uniform(0.5, 3.0, system.dimension)
    return advance(name, start, system.dt, np.zeros((_SCALE_STEPS // 10, system.dimension)))[-1]
