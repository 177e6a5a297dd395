"""A recording for a model that exists, made just as the model's training data were."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from palrnn.data.inputs import led, with_inputs
from palrnn.data.labels import for_model
from palrnn.data.preparation import (
    Prepared,
    check_embedded_size,
    check_length,
    check_parts,
    model_labels,
    recorded_labels,
    reduced,
    split_with_inputs,
)
from palrnn.data.recording import Inputs, Recording
from palrnn.data.scaling import outlier_bounds, report_outliers, without_outliers
from palrnn.data.series import Series, listed
from palrnn.model.count_sensor import CountSensor
from palrnn.model.matrix_sensor import MatrixSensor
from palrnn.model.model import Model
from palrnn.support.arrays import Trials, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Pairing:
    """A model with a recording. `channels` holds its standardised channels, and not their summary.

    `labels` names those channels. `units` are the recording's own, one for each recorded channel.
    """

    model: Model
    channels: Recording
    labels: Sequence[str]
    dt: float | None = None
    units: Sequence[str] = ()
    time_unit: str = ""

    @classmethod
    def of(cls, model: Model, series: Series, drop_outliers: bool = True) -> Self:
        """The time step is the model's, so that exponents do not depend on a file's clock."""
        meta, values = model.metadata, standardised(series, model, drop_outliers)
        rows = Recording(with_inputs(values, model_inputs(series.inputs, model)), model.n_inputs)
        named = meta.model_copy(update={"channels": meta.channels or series.channels})
        units = series.units
        if meta.channels and units:
            units = series.matching(meta.channels, len(meta.channels), "the model").units
        dt = meta.dt or series.dt
        time_unit = (meta.dt and meta.time_unit) or (series.time_unit if dt else "")
        return cls(model, rows, model_labels(named, model.n_channels), dt, units, time_unit)

    @cached_property
    def recording(self) -> Recording:
        """The sensor's summary of the channels, which filters and runs are compared with."""
        return self.channels.with_values(self.model.sensor.summarise)

    @property
    def n_recorded(self) -> int:
        """The number of channels, without the delayed copies of an embedding."""
        return self.model.n_channels // self.model.metadata.embedding.delays


def standardised(series: Series, model: Model, drop_outliers: bool = False) -> list[Values]:
    """A model's channels alone, embedded and scaled as its training data were."""
    embedding = model.metadata.embedding
    if not (embedded := embedding.apply(_matched(series, model, drop_outliers))):
        raise InputError(f"the model's delay embedding needs at least {embedding.span + 1} steps")
    return [model.to_model_units(trial) for trial in embedded]


def model_inputs(inputs: Series | None, model: Model) -> list[Inputs]:
    """Each trial's inputs in model units, such that row t drives the step from t."""
    if not model.n_inputs:
        if inputs:
            raise InputError("the model was fitted without inputs, so it cannot take any")
        return []
    meta = model.metadata
    if not inputs:
        wanted = listed(model.input_names.columns) if meta.inputs else model.n_inputs
        raise InputError(f"the model has the inputs {wanted}. Name their columns with --inputs.")
    trials = for_model(inputs, model).trials
    return [
        led((trial - model.input_mean) / model.input_scale, meta.input_lead) for trial in trials
    ]


def prepare_for_model(series: Series, model: Model, validation: float) -> Prepared:
    """As `prepare`, with the channels, embedding and scaling of a model that exists."""
    trials, embedding = _matched(series, model, drop_outliers=True), model.metadata.embedding
    check_length(trials)
    split = split_with_inputs(trials, model_inputs(series.inputs, model), validation)
    train, held_out = (list(map(model.to_model_units, embedding.apply(p.values))) for p in split)
    check_parts(train, held_out)
    data = Prepared(train, held_out, [], model.data_mean, model.data_scale, model.meta)
    if model.count_dispersion is not None:
        data = replace(data, counts=(split[0].values, split[1].values))
    if transform := model.transform:
        log_jacobian = transform.log_jacobian(np.concatenate(split[1].values)).mean()
        data = replace(data, transform=transform, log_jacobian=float(log_jacobian))
    if model.O is not None and isinstance(sensor := model.sensor, MatrixSensor | CountSensor):
        data = reduced(data, sensor)
    train, held_out = (
        with_inputs(part, own.inputs)
        for part, own in zip((data.train, data.validation), split, strict=True)
    )
    scaling: dict[str, Any] = {"input_mean": model.input_mean, "input_scale": model.input_scale}
    return replace(data, train=train, validation=held_out, **scaling)


def _matched(series: Series, model: Model, drop_outliers: bool) -> Trials:
    meta = model.metadata
    series = series.matching(
        meta.channels, len(recorded_labels(meta, model.n_channels)), "the model"
    )
    check_embedded_size(series, meta.embedding)
    fate = "are treated as missing" if drop_outliers else "will dominate the result"
    bounds = outlier_bounds(series.trials)
    report_outliers(series, bounds, f"Such values {fate}.")
    if model.transform and any(
        (trial < 0)[:, model.transform.applies].any() for trial in series.trials
    ):
        logger.warning(
            "The model is of data that are never negative, so negative values count as 0"
        )
    return without_outliers(series.trials, bounds) if drop_outliers else series.trials
