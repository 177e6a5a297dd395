"""What a run and a forecast share: the inputs that drive them, and their rows in data units."""

import logging
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from palrnn.api.alignment import check_time_step
from palrnn.data.labels import for_model
from palrnn.data.pairing import model_inputs
from palrnn.data.preparation import recorded_labels
from palrnn.data.recording import Inputs
from palrnn.data.series import Series, listed
from palrnn.io.inputs import input_files, read_inputs
from palrnn.model.model import Model
from palrnn.support.arrays import Array, Values, finite_copy
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_FAR_INPUT = 6.0


def coming_inputs(model: Model, given: Any, steps: int | None, flag: str) -> Inputs | None:
    """A row for each step, in the inputs' own units, or just one row if they are constant."""
    names = model.input_names.columns if model.metadata.inputs else ()
    if given is None:
        if model.n_inputs:
            raise InputError(
                f"the model has the inputs {listed(names) or model.n_inputs}. Give {flag} a file "
                "with a row for each step, or a value for each input to hold them constant."
            )
        return None
    if not model.n_inputs:
        raise InputError("the model was fitted without inputs, so it cannot take any")
    items = list(given) if isinstance(given, list | tuple) else [given]
    if model.input_names.labels and (words := _as_words(items)):
        rows = model.input_names.values(words)[None]
    elif len(items) == model.n_inputs and all(isinstance(item, Real) for item in items):
        rows = finite_copy("the inputs", [items])
    else:
        rows = _read(model, given, steps)
    if (np.abs(rows - model.input_mean) / model.input_scale).mean(axis=0).max() > _FAR_INPUT:
        logger.warning("The inputs lie far outside their training range. Check their units.")
    return rows


def _as_words(items: list[Any]) -> list[Any] | str:
    """Labels and numbers, or nothing if `items` are a file or a table."""
    if not all(isinstance(item, Real | str | PathLike) for item in items):
        return []
    if len(items) > 1 or isinstance(items[0], Real):
        return items if any(isinstance(item, str) for item in items) else []
    return [] if input_files([text := str(items[0])]) else text


def _read(model: Model, given: Any, steps: int | None) -> Inputs:
    series = read_inputs(given, model)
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
    return replace(series, inputs=for_model(series.inputs, model))


def step_inputs(model: Model, coming: Inputs | None, steps: int) -> Inputs:
    """In model units, such that row t drives the step from t."""
    if coming is None:
        return np.empty((steps, 0))
    rows = Series((np.broadcast_to(coming, (steps, model.n_inputs)),))
    return model_inputs(rows, model)[0]


def as_recorded(
    model: Model, values: Float[Array, "*run channel"], rng: np.random.Generator | None
) -> Float[Array, "*run recorded"]:
    """In the data's units, and without the delayed copies of an embedding.

    With `rng`, channels get the part of their noise that their summaries lack.
    """
    values = model.to_data_units(model.sensor.expand(values, rng))
    if rng and model.count_dispersion is not None:
        values = values.round()  # They were whole before they went through the scaling.
    return values[..., : len(recorded_labels(model.metadata, model.n_channels))]


def steps_to(model: Model, times: ArrayLike, first: int) -> Float[Array, " time"]:
    """The place of each time among the rows of a run whose row 0 lies `first` steps in."""
    own, dt = finite_copy("times", np.atleast_1d(times)), model.metadata.dt or 1
    places = np.round(own / dt - first, 9)
    if own.ndim != 1 or not own.size or (np.diff(own) <= 0).any() or places[0] < 0:
        least = f"{first * dt:g} {model.metadata.time_unit}".strip()
        raise InputError(f"times must be numbers that rise, from {least} on")
    return places


def between_rows(rows: Values, places: Float[Array, " time"]) -> Values:
    lower = np.minimum(places.astype(int), len(rows) - 2)
    return rows[lower] + (places - lower)[:, None] * (rows[lower + 1] - rows[lower])
