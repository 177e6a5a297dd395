"""The state at which a run begins, from what callers may pass for it."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from palrnn.analysis.runs import run_orbit, start_in_basin
from palrnn.api.runs import in_model_order, last_rows
from palrnn.api.smooth import smoothers
from palrnn.data.for_model import components_of
from palrnn.data.inputs import Inputs
from palrnn.data.preparation import recorded_labels
from palrnn.data.series import Series
from palrnn.model.model import Model, finite_copy, oversampling
from palrnn.model.twin import lift
from palrnn.paper.filters.sampling import draw_gaussian
from palrnn.support.arrays import Array, ByLatent
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

_SEARCHED_STEPS = 20_000
_HISTORY = 5_000


def state_after(
    model: Model, series: Series, coming: Inputs | None, stochastic: bool, seed: int
) -> ByLatent:
    """The state of the row that follows the recording: its mean, or if `stochastic` a draw."""
    history = round(oversampling(model) * _HISTORY)
    end = last_rows(in_model_order(model, series), history, coming)
    if np.isnan(end.trials[0]).all():
        raise InputError(f"the last {history:,} rows of {series.source} hold no value")
    (smoother,) = smoothers(model, end, seed)
    mean, cov = replace(
        smoother, values=smoother.values[:-1], inputs=smoother.inputs[:-1]
    ).prediction()
    if stochastic:
        mean = draw_gaussian(mean[None], cov, generator("state after", seed))[0]
    return _as_units(model, mean)


def given_state(model: Model, state: Any) -> ByLatent:
    count = model.factors.n_states if model.factors else model.n_latent
    return _as_units(model, _vector("state", state, count, "latent states"))


def state_showing(model: Model, values: Any, held: Float[Array, " input"], seed: int) -> ByLatent:
    """Hidden states are those of the nearest point of a free run, with the inputs `held`."""
    N = len(recorded_labels(model.meta, model.n_channels))
    row = np.resize(_vector("start", values, N, "channels"), model.n_channels)
    row, components, reduced = model.to_model_units(row), components_of(model), model.reduced()
    row = components.project(row) if components else row
    if not model.factors:
        return reduced.force(row @ reduced.B, row)
    start, inputs = start_in_basin(reduced, seed, held), np.tile(held, (_SEARCHED_STEPS, 1))
    run = run_orbit(reduced, start, _SEARCHED_STEPS, inputs=inputs, keep_states=True)
    assert run.states is not None
    states = np.r_[model.factors.init_mean[None], run.states]
    nearest = states[np.nanargmin(np.sum((states[:, : len(row)] - row) ** 2, axis=1))]
    return _as_units(model, np.r_[row, nearest[len(row) :]])


def _vector(name: str, given: Any, count: int, parts: str) -> Float[Array, " entry"]:
    values = finite_copy(name, np.atleast_1d(given))
    if values.shape != (count,):
        raise InputError(f"{name} has {values.size} values, but the model has {count} {parts}")
    return values


def _as_units(model: Model, state: Float[Array, " state"]) -> ByLatent:
    return lift(model.factors, state) if model.factors else state
