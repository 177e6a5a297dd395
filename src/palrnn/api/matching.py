"""A recording as a model that exists sees it: its channels, its inputs and its units."""

import logging
from typing import Any

from palrnn.api.inputs import Data, checked, read
from palrnn.models.model import Model
from palrnn.recordings.declared import SECONDS
from palrnn.recordings.series import Series
from palrnn.settings.data import ReadSettings

logger = logging.getLogger(__name__)


def read_for(model: Model, data: Data, **reading: Any) -> Series:
    """As `read`, which by default takes the model's inputs from the columns of their names."""
    has_inputs = reading.get("inputs") is not None or (isinstance(data, Series) and data.inputs)
    if model.meta.get("inputs") and not has_inputs:
        reading["inputs"] = model.meta["inputs"]
    series = read(data, **reading)
    compare_time_steps(model, series, "data")
    return series


def compare_time_steps(model: Model, series: Series, role: str) -> None:
    if not (series.dt and (stored := _stored_time_step(model))):
        return
    units = series.time_unit, str(model.meta.get("time_unit") or "")
    factor = SECONDS[units[0]] / SECONDS[units[1]] if set(units) <= SECONDS.keys() else 1
    if abs(series.dt * factor / stored - 1) > 0.02:
        own, trained = f"{series.dt:g} {units[0]}".strip(), f"{stored:g} {units[1]}".strip()
        logger.warning("The %s have dt = %s, but the model was trained at %s", role, own, trained)


def time_step(model: Model, series: Series) -> float | None:
    """The data's dt, or else the model's."""
    return series.dt or _stored_time_step(model)


def _stored_time_step(model: Model) -> float | None:
    return checked(ReadSettings, dt=model.meta.get("dt")).dt
