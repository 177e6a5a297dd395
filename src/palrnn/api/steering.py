"""Where a run begins and what drives it, from what callers may pass for those."""

import logging
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from jaxtyping import Float

from palrnn.api.matching import check_time_step
from palrnn.api.smoothing import smoothers
from palrnn.data.series import Series, listed
from palrnn.dynamics.rollouts import run_orbit, start_in_basin
from palrnn.inference.smoothing import draw_gaussian
from palrnn.io.inputs import read_inputs
from palrnn.models.model import Model, finite_copy, oversampling
from palrnn.models.twin import lift
from palrnn.recordings.driving import Inputs
from palrnn.recordings.preparation import recorded_labels
from palrnn.recordings.rereading import components_of
from palrnn.support.arrays import Array, ByLatent
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

logger = logging.getLogger(__name__)
_SEARCHED_STEPS = 20_000
_HISTORY = 5_000
_FAR_INPUT = 6.0


def coming_inputs(model: Model, given: Any, steps: int | None, flag: str) -> Inputs | None:
    """A row for each step, in the inputs' own units, or just one row if they are constant."""
    names = tuple(model.meta.get("inputs") or ())
    if given is None:
        if model.n_inputs:
            raise InputError(
                f"the model has the inputs {listed(names) or model.n_inputs}. Give {flag} a file "
                "with a row for each step, or a number for each input to hold them constant."
            )
        return None
    if not model.n_inputs:
        raise InputError("the model was fitted without inputs, so it cannot take any")
    items = list(given) if isinstance(given, list | tuple) else [given]
    if len(items) == model.n_inputs and all(isinstance(item, Real) for item in items):
        rows = finite_copy("the inputs", [items])
    else:
        rows = _read(model, given, names, steps)
    if (np.abs(rows - model.input_mean) / model.input_scale).mean(axis=0).max() > _FAR_INPUT:
        logger.warning("The inputs lie far outside their training range. Check their units.")
    return rows


def _read(model: Model, given: Any, names: tuple[str, ...], steps: int | None) -> Inputs:
    series = read_inputs(given, names, model.n_inputs)
    if len(series.trials) > 1:
        raise InputError(f"{series.source} has {len(series.trials)} trials, and a run takes one")
    if steps and 1 < series.steps < steps:
        raise InputError(
            f"{series.source} has {series.steps:,} rows of inputs, too few for {steps:,} steps"
        )
    check_time_step(model, series, "inputs")
    return series.trials[0][:steps]


def last_rows(series: Series, count: int, coming: Inputs | None) -> Series:
    """The end of the last trial, and then an empty row that holds the first `coming` inputs.

    Inputs that act in their own row drive the step into that one.
    """
    empty = np.full((1, series.n_channels), np.nan)
    inputs = series.inputs
    if inputs and coming is not None:
        inputs = replace(
            inputs, trials=(np.r_[inputs.trials[-1][-count:], coming[:1]],), origins=()
        )
    rows, is_whole = np.r_[series.trials[-1][-count:], empty], count >= len(series.trials[-1])
    origins = series.origins[-1:] * is_whole
    return replace(series, trials=(rows,), origins=origins, inputs=inputs, times=())


def in_model_order(model: Model, series: Series) -> Series:
    """With its inputs as the model lists them, so that others can be joined to them."""
    if not (series.inputs and model.n_inputs):
        return series
    names = model.meta.get("inputs") or ()
    inputs = series.inputs.matching(names, model.n_inputs, "the model's inputs")
    return replace(series, inputs=inputs)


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
