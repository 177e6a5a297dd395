"""`palrnn.generate`: a free run of a model."""

import logging
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from palrnn.analysis.exponents import STILL_RANGE
from palrnn.analysis.runs import run_orbit, start_in_basin
from palrnn.api.alignment import read_for
from palrnn.api.arguments import Data, ModelLike, as_model, whole_number
from palrnn.api.divergence import has_diverged
from palrnn.api.initial_state import given_state, state_after, state_showing
from palrnn.api.runs import as_recorded, between_rows, coming_inputs, step_inputs, steps_to
from palrnn.data.recording import Inputs
from palrnn.data.series import check_value_count
from palrnn.model.dynamics import State
from palrnn.model.model import Model
from palrnn.settings.dynamics import MAX_ROLLOUT_STEPS
from palrnn.support.arrays import Values
from palrnn.support.errors import Diverged, InputError
from palrnn.support.seeds import generator

logger = logging.getLogger(__name__)
_BURN_IN = 1000


def generate(
    model: ModelLike,
    steps: int | None = None,
    *,
    stochastic: bool = False,
    burn_in: int | None = None,
    inputs: Any = None,
    start: ArrayLike | None = None,
    state: ArrayLike | None = None,
    after: "Data | None" = None,
    states: bool = False,
    times: ArrayLike | None = None,
    seed: int = 0,
    **reading: Any,
) -> Any:
    """Let a model run freely, from its attractor, from a chosen state or from a recording's end.

    Args:
        model: A model, or the path of a model file.
        steps: The number of steps to return. The default is the length of `inputs`.
        stochastic: Whether to add the model's process, gate and observation noise.
        burn_in: The number of steps dropped first, with any inputs held at their first row. The
            default is 1,000, or 0 with `start`, `state` or `after`.
        inputs: For a model with inputs: a file, array or DataFrame with a row for each step, or a
            number for each input to hold them constant.
        start: The first row, as a value for each channel in the data's units.
        state: The first latent state, such as a row of the `states` of `smooth`.
        after: A recording. The first row is the one that would follow its last trial.
        states: Whether to return the latent states too.
        times: In place of `steps`, the times to return. They count from the first row, or from
            the last row of `after`, in the units of the model's time step.
        seed: The seed of all random draws.
        **reading: How to read `after`: any other option of [`read`][palrnn.read].

    Returns:
        The run in the data's units, or with `states` a pair of that and the latent states.

    Raises:
        Diverged: If the run becomes NaN, or goes far outside the range of the data.
    """
    chosen = sum(origin is not None for origin in (start, state, after))
    if chosen > 1:
        raise InputError("a run has one beginning: give only one of start, state and after")
    if after is None and reading:
        raise InputError(f"there is no option {min(reading)!r}, except for reading `after`")
    if steps is not None and times is not None:
        raise InputError("give either steps or times")
    steps = None if steps is None else whole_number("steps", steps, most=MAX_ROLLOUT_STEPS)
    model = as_model(model, uses_noise=stochastic or after is not None)
    if (
        places := None if times is None else steps_to(model, times, int(after is not None))
    ) is not None:
        steps = max(2, math.ceil(places[-1]) + 1)
        steps = whole_number("the steps to the last time", steps, most=MAX_ROLLOUT_STEPS)
    if burn_in is None:
        burn_in = 0 if chosen else model.metadata.rows(_BURN_IN)
    burn_in = whole_number("burn_in", burn_in, least=0, most=MAX_ROLLOUT_STEPS)
    coming = coming_inputs(model, inputs, steps, "--inputs")
    if steps is None and (coming is None or len(coming) == 1):
        raise InputError("give the number of steps with --steps")
    steps = steps or len(coming)  # type: ignore[arg-type]
    width = model.dynamics.n_states
    check_value_count(
        (steps + burn_in) * (model.n_channels + states * width), "the generated series"
    )
    driving = step_inputs(model, coming, steps)
    driving = np.r_[np.repeat(driving[:1], burn_in, axis=0), driving]
    added = np.empty(0)
    if after is not None:
        whole = state_after(model, read_for(model, after, **reading), coming, stochastic, seed)
        first, added = np.split(whole, [width])
    elif start is not None:
        first = state_showing(model, start, driving[0], seed)
    elif state is not None:
        first = given_state(model, state)
    else:
        first = start_in_basin(model, seed, driving[0])
    values, latent = _run(model, first, bool(chosen), driving, stochastic, states, seed)
    begun = model.observe(first) if chosen else np.empty(0)
    if (lost := has_diverged(model, values, begun, driving)).any():
        raise _lost_run(int(lost.argmax()) - burn_in + 1, burn_in, stochastic)
    if added.size and (own := model.sensor.disturbance):
        values = values + own.expected_baseline(added, len(values))
    values, latent = values[burn_in:], latent[burn_in:]
    if steps >= 100 and coming is None and np.ptp(values[-steps // 10 :], 0).max() < STILL_RANGE:
        logger.warning("Without noise the model settles on a fixed point. Try --stochastic.")
    if places is not None:  # A line between two noisy rows would have too little noise.
        places = np.rint(places) if stochastic else places
        values, latent = between_rows(values, places), between_rows(latent, places)
    values = as_recorded(model, values, generator("channels", seed) if stochastic else None)
    return (values, latent) if states else values


def _lost_run(row: int, burn_in: int, stochastic: bool) -> Diverged:
    where = f"at row {row:,}"
    if row < 1:
        where = f"before row 1, at step {row + burn_in:,} of its burn-in"
    remedies = ["fewer --steps"] * (row > 1) + ["a run without --stochastic"] * stochastic
    return Diverged(
        f"the run diverged {where}: it went far outside the range of the data. "
        f"Try {', '.join([*remedies, 'another beginning'])} or another fit.",
        max(row, 1),
    )


def _run(
    model: Model,
    first: State,
    shows_first: bool,
    driving: Inputs,
    stochastic: bool,
    keep_states: bool,
    seed: int,
) -> tuple[Values, Values]:
    """A row for each row of `driving`: the values, and the states if they are kept."""
    steps, rollout = len(driving), "stochastic" if stochastic else "core"
    driving = driving if shows_first else np.r_[driving[:1], driving[:-1]]
    white = model.count_dispersion is None  # Counts get theirs when they are drawn.
    orbit = run_orbit(model, first, steps, rollout, seed, driving, keep_states, white)  # type: ignore[arg-type]
    values, states = orbit.values, np.empty((steps, 0)) if orbit.states is None else orbit.states
    if not shows_first:
        return values, states
    spread = stochastic * white * np.sqrt(model.sensor.noise)
    shown = generator("first row", seed).normal(first[: model.n_observed], spread)
    return np.r_[shown[None], values[:-1]], np.r_[first[None, : states.shape[1]], states[:-1]]
