"""The state at which a run begins, from what callers may pass for it."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from palrnn.analysis.runs import run_orbit, start_in_basin
from palrnn.api.runs import in_model_order, last_rows
from palrnn.api.smooth import filters
from palrnn.data.preparation import recorded_labels
from palrnn.data.recording import Inputs
from palrnn.data.series import Series
from palrnn.model.dynamics import State
from palrnn.model.model import Model
from palrnn.support.arrays import Array, finite_copy
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

_SEARCHED_STEPS = 20_000
_HISTORY = 5_000


def state_after(
    model: Model, series: Series, coming: Inputs | None, stochastic: bool, seed: int
) -> State:
    """The state of the row that follows the recording: its mean, or if `stochastic` a draw.

    Those of any disturbance come last.
    """
    history = model.metadata.rows(_HISTORY)
    end = last_rows(in_model_order(model, series), history, coming)
    if np.isnan(end.trials[0]).all():
        raise InputError(f"the last {history:,} rows of {series.source} hold no value")
    (trial,) = filters(model, end, seed)
    belief = replace(trial, values=trial.values[:-1], inputs=trial.inputs[:-1]).prediction()
    return belief.draw(1, generator("state after", seed))[0] if stochastic else belief.mean


def given_state(model: Model, state: Any) -> State:
    return _vector("state", state, model.dynamics.n_states, "latent states")


def state_showing(model: Model, values: Any, held: Float[Array, " input"], seed: int) -> State:
    """Hidden states may be those of the nearest point of a free run, with the inputs `held`."""
    N = len(recorded_labels(model.metadata, model.n_channels))
    row = model.to_model_units(np.resize(_vector("start", values, N, "channels"), model.n_channels))
    steps = model.metadata.rows(_SEARCHED_STEPS)
    start, inputs = start_in_basin(model, seed, held), np.tile(held, (steps, 1))
    run = run_orbit(model, start, steps, inputs=inputs, keep_states=True)
    assert run.states is not None
    return model.dynamics.state_showing(model.sensor.summarise(row), run.states)


def _vector(name: str, given: Any, count: int, parts: str) -> Float[Array, " entry"]:
    values = finite_copy(name, np.atleast_1d(given))
    if values.shape != (count,):
        raise InputError(f"{name} has {values.size} values, but the model has {count} {parts}")
    return values
