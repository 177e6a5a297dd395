"""A recording as a model that exists sees it: its channels, its inputs and its units."""

import logging
from typing import Any

from palrnn.api.inputs import Data, checked, read
from palrnn.models.model import Model
from palrnn.recordings.series import Series
from palrnn.settings.data import ReadSettings

logger = logging.getLogger(__name__)


def read_for(model: Model, data: Data, **reading: Any) -> Series:
    """As `read`, which by default takes the model's inputs from the columns of their names."""
    has_inputs = reading.get("inputs") is not None or (isinstance(data, Series) and data.inputs)
    if model.meta.get("inputs") and not has_inputs:
        reading["inputs"] = model.meta["inputs"]
    series, stored = read(data, **reading), _stored_time_step(model)
    if series.dt and stored and abs(series.dt / stored - 1) > 0.02:
        logger.warning("The data have dt = %g, but the model was trained at %g", series.dt, stored)
    return series


def time_step(model: Model, series: Series) -> float | None:
    """The data's dt, or else the model's."""
    return series.dt or _stored_time_step(model)


def _stored_time_step(model: Model) -> float | None:
    return checked(ReadSettings, dt=model.meta.get("dt")).dt
