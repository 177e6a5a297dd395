"""Letting a model run freely, without noise (its core) or with all of it. In model units."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
from jaxtyping import Float

from palrnn.data.recording import Inputs, Recording
from palrnn.data.windows import lane_windows
from palrnn.inference.filter import filter_windows
from palrnn.model.dynamics import Regions, State, StateSpace
from palrnn.support.arrays import Array, Values
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

Rollout = Literal["core", "stochastic"]
Starts = Float[Array, "start state"]
MAX_VALUES = 500_000_000
NEAR_THE_DATA = 30.0  # Standard deviations.
# A start is tried for this many steps, and so many starts are tried.
_TRIAL_STEPS, _CANDIDATES = 1_000, 16


@dataclass(frozen=True, eq=False)
class Orbit:
    """The observed states of a run, NaN once it has diverged, and the region that led to each.

    It `is_driven` if its inputs vary.
    """

    values: Values
    regions: Regions
    states: Float[Array, "time state"] | None = None
    is_driven: bool = False

    @property
    def diverged(self) -> bool:
        return bool(np.isnan(self.values[-1, 0]))


def run_orbit(
    model: StateSpace,
    start: State,
    steps: int,
    rollout: Rollout = "core",
    seed: int = 0,
    inputs: Inputs | None = None,
    keep_states: bool = False,
    white_noise: bool = True,
) -> Orbit:
    """The steps after `start`. A stochastic orbit has all noise, or all but the `white_noise`.

    A model with inputs takes a row of them for each step, or else has them held at their mean.
    """
    if rollout not in ("core", "stochastic"):
        raise InputError(f"unknown rollout {rollout!r}: choose core or stochastic")
    dynamics, k = model.dynamics, model.sensor.n_observed
    kept = dynamics.n_states if keep_states else k
    if (
        not 1
        <= steps
        <= (most := MAX_VALUES // (max(kept, dynamics.dimension) + dynamics.n_gates // 8))
    ):
        raise InputError(f"a rollout of this model takes 1 to {most:,} steps, not {steps:,}")
    start = np.array(start, dtype=np.float64)
    if start.shape != (dynamics.n_states,):
        raise InputError(f"a start needs {dynamics.n_states} values, but has shape {start.shape}")
    rng = generator("orbit", seed) if rollout == "stochastic" else None
    inputs = np.zeros((steps, dynamics.n_inputs)) if inputs is None else inputs
    states, regions = dynamics.run(start, inputs, kept, rng)
    values = np.array(states[:, :k], order="C", copy=keep_states or None)
    if rng:
        values += white_noise * np.sqrt(model.sensor.noise) * rng.standard_normal(values.shape)
        if disturbance := model.sensor.disturbance:
            values += disturbance.coloured_noise(steps, rng)
    is_driven = bool(np.ptp(inputs, axis=0).any())
    return Orbit(values, regions, states if keep_states else None, is_driven)


def free_values(
    model: StateSpace,
    steps: int,
    seed: int,
    rollout: Rollout = "core",
    *,
    burn_in: int = 1_000,
    recording: Recording | None = None,
) -> Values:
    """One run after its burn-in. A `recording` may give the start and the inputs."""
    start = draw_starts(model, 1, seed, recording)[0]
    inputs = inputs_for(recording, burn_in, steps)
    return run_orbit(model, start, burn_in + steps, rollout, seed, inputs).values[burn_in:]


def inputs_for(
    recording: Recording | None, burn_in: int, steps: int, first: int = 0
) -> Inputs | None:
    """The recorded inputs, such that after its burn-in a run is in step with the row `first`."""
    return recording.driving(burn_in + steps, first - burn_in - 1) if recording else None


def draw_starts(
    model: StateSpace, count: int, seed: int, recording: Recording | None = None
) -> Starts:
    rows = np.concatenate(recording.values) if recording else None
    return model.dynamics.draw_starts(count, generator("starts", seed), rows)


def start_in_basin(
    model: StateSpace, seed: int, held: Float[Array, " input"] | None = None
) -> State:
    """A start from which the model reaches its attractor while any inputs are `held`.

    A random draw may lie outside the basin, and so may a state that was seen under other inputs.
    """
    candidates = np.r_[draw_starts(model, _CANDIDATES, seed), model.dynamics.init_mean[None]]
    inputs = None if held is None else np.tile(held, (_TRIAL_STEPS, 1))
    return _bounded(model, candidates, 1, inputs)[0]


def starts_under(model: StateSpace, recording: Recording, count: int, seed: int) -> Starts:
    """Starts that suit the recording's constant inputs, if it has any: filtered states of it."""
    if not recording.constant_inputs.any():
        return draw_starts(model, count, seed, recording)
    windows = lane_windows(recording.rows, 0, recording.scale.rows(_TRIAL_STEPS))
    ends = np.array([found.prediction.mean for found in filter_windows(model, windows)])
    ends = ends[:, : model.dynamics.n_states]
    return _bounded(model, ends, count, inputs_for(recording, 0, _TRIAL_STEPS))


def _bounded(model: StateSpace, candidates: Starts, count: int, inputs: Inputs | None) -> Starts:
    """The first `count` candidates whose runs stay near the data, or if none does, the first."""
    dynamics, k = model.dynamics, model.sensor.n_observed
    reach = NEAR_THE_DATA * np.sqrt(1 + np.diag(dynamics.init_cov)[:k])

    def stays(start: State) -> bool:
        values = run_orbit(model, start, _TRIAL_STEPS, inputs=inputs).values
        return bool((np.abs(values - dynamics.init_mean[:k]) < reach).all())

    kept = list(islice(filter(stays, candidates), count))
    return np.resize(kept or candidates, (count, dynamics.n_states))
