"""A recording as a model sees it: its channels, inputs, units and time step."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from palrnn.api.arguments import Data, read
from palrnn.data.names import SECONDS
from palrnn.data.preparation import recorded_labels
from palrnn.data.series import Series
from palrnn.data.uneven import Placed, is_uneven, on_substeps
from palrnn.model.model import Model
from palrnn.support.arrays import Values
from palrnn.support.errors import InputError

_SECONDS = {**SECONDS, "week": 7 * SECONDS["d"], "yr": 365.25 * SECONDS["d"]}
# Clocks are rounded and months differ in length, so one step is not always one number.
_SAME_STEP, _NOT_FINER = 0.02, 0.7


class TimeStep(NamedTuple):
    dt: float | None
    unit: str

    def __str__(self) -> str:
        return f"{self.dt:g} {self.unit}".strip()


def read_for(model: Model, data: Data, **reading: Any) -> Series:
    """As `read`, which by default takes the model's inputs from the columns of their names."""
    return placed_for(model, data, **reading).series


def placed_for(model: Model, data: Data, **reading: Any) -> Placed:
    """Rows at uneven times go on the model's steps, and so do any for a model of substeps."""
    has_inputs = reading.get("inputs") is not None or (isinstance(data, Series) and data.inputs)
    if model.metadata.inputs and not has_inputs:
        reading["inputs"] = model.input_names.columns
    series = read(data, **reading)
    trained = _model_step(model)
    step = (trained.dt or math.nan) / _in_units_of(trained, series.time_unit)
    if series.dt and series.dt > _NOT_FINER * step and not series.has_substeps:
        is_coarser = not math.isclose(series.dt, step, rel_tol=_SAME_STEP)
        if (model.metadata.substeps and is_coarser) or is_uneven(series):
            return on_substeps(series, step)
    check_time_step(model, series, "data")
    return Placed(series, series, [np.arange(len(trial)) for trial in series.trials])


def _in_units_of(trained: TimeStep, unit: str) -> float:
    """One `unit`, or NaN if the two cannot be converted."""
    if not (unit and trained.unit) or unit == trained.unit:
        return 1.0
    return _SECONDS.get(unit, math.nan) / _SECONDS.get(trained.unit, math.nan)


def check_time_step(model: Model, series: Series, role: str) -> None:
    """A model is a map from one row to the next, so it says nothing about rows at another step."""
    trained, own = _model_step(model), TimeStep(series.dt, series.time_unit)
    if not (own.dt and trained.dt):
        return
    if math.isclose(own.dt * _in_units_of(trained, own.unit), trained.dt, rel_tol=_SAME_STEP):
        return
    remedy = f"say so with --dt {trained.dt:.9g}" if role == "data" else "remove its column"
    raise InputError(
        f"the {role} in {series.source} have dt = {own}, but the model was trained at "
        f"dt = {trained}. Resample them to the model's step, or fit a model at theirs. If the step "
        f"is the same and the clock only counts in other units, {remedy}."
    )


def model_layout(model: Model, values: Values) -> Series:
    """`values` with the model's names, units and time step."""
    channels = recorded_labels(model.metadata, model.n_channels)
    # A delay embedding lists its copies after the recorded channels.
    units = model.metadata.units[: len(channels)]
    dt, time_unit = _model_step(model)
    return Series((values,), channels, dt, units=units, time_unit=time_unit)


def as_modelled(model: Model, series: Series) -> Series:
    """The model's channels of a recording, with the names, units and step that either one knows."""
    own, names = model_layout(model, series.trials[0]), model.metadata.channels
    series = series.matching(names, len(own.channels), "the model")
    series = replace(
        series, channels=own.channels if names else series.labels, units=own.units or series.units
    )
    if series.dt or series.times:
        return series
    return replace(series, dt=own.dt, time_unit=own.time_unit)


def continuation(series: Series, values: Values) -> Series:
    """`values` as the rows that follow a recording's last trial."""
    count = len(series.trials)
    return replace(
        series,
        trials=(values,),
        origins=(),
        inputs=None,
        times=(series.times_after(len(values)),) if series.times or series.dt else (),
        trial_labels=series.trial_labels[-1:] or (str(count),) * (count > 1),
    )


def _model_step(model: Model) -> TimeStep:
    meta = model.metadata
    return TimeStep(meta.dt, meta.time_unit if meta.dt else "")
