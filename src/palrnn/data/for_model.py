"""From a Series to trials for a model that exists, made just as its training data were."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from palrnn.data.components import Components
from palrnn.data.embedding import Embedding
from palrnn.data.inputs import Inputs, channels_of, led, with_inputs
from palrnn.data.preparation import (
    Prepared,
    check_embedded_size,
    check_length,
    check_parts,
    recorded_labels,
    reduced,
    split_for_training,
)
from palrnn.data.scaling import outlier_bounds, report_outliers, without_outliers
from palrnn.data.series import Series, listed
from palrnn.support.arrays import Trials, Values
from palrnn.support.errors import InputError


def for_model(series: Series, model: Any, drop_outliers: bool = False) -> list[Values]:
    """Trials for `model.reduced()`: matched to its channels and made as its training data were."""
    trials = standardised(series, model, drop_outliers)
    if components := components_of(model):
        trials = [components.project(trial) for trial in trials]
    return with_inputs(trials, model_inputs(series.inputs, model))


def standardised(series: Series, model: Any, drop_outliers: bool = False) -> list[Values]:
    """A model's channels alone, embedded and scaled as its training data were."""
    embedding, trials = _matched(series, model.n_channels, model.meta, drop_outliers)
    if not (embedded := embedding.apply(trials)):
        raise InputError(f"the model's delay embedding needs at least {embedding.span + 1} steps")
    return [(trial - model.data_mean) / model.data_scale for trial in embedded]


def model_inputs(inputs: Series | None, model: Any) -> list[Inputs]:
    """Each trial's inputs in model units, such that row t drives the step from t."""
    if not model.n_inputs:
        if inputs:
            raise InputError("the model was fitted without inputs, so it cannot take any")
        return []
    names = model.meta.get("inputs") or ()
    if not inputs:
        wanted = listed(names) if names else model.n_inputs
        raise InputError(f"the model has the inputs {wanted}. Name their columns with --inputs.")
    trials = inputs.matching(names, model.n_inputs, "the model's inputs").trials
    scaled = [(trial - model.input_mean) / model.input_scale for trial in trials]
    return [led(trial, int(bool(model.meta.get("input_lead")))) for trial in scaled]


def components_of(model: Any) -> Components | None:
    return None if model.O is None else Components(model.O, model.R)


def prepare_for_model(series: Series, model: Any, validation: float) -> Prepared:
    """As `prepare`, with the channels, embedding and scaling of a model that exists."""
    embedding, trials = _matched(series, model.n_channels, model.meta, drop_outliers=True)
    check_length(trials)
    inputs, N = model_inputs(series.inputs, model), trials[0].shape[1]
    split = split_for_training(with_inputs(trials, inputs), bool(inputs), validation)
    mean, scale = model.data_mean, model.data_scale
    train, held_out = (
        [(trial - mean) / scale for trial in embedding.apply(channels_of(part, N))]
        for part in split
    )
    check_parts(train, held_out)
    data = reduced(Prepared(train, held_out, [], mean, scale, model.meta), components_of(model))
    train, held_out = (
        with_inputs(part, [trial[:, N:] for trial in own])
        for part, own in zip((data.train, data.validation), split, strict=True)
    )
    scaling = {"input_mean": model.input_mean, "input_scale": model.input_scale}
    return replace(data, train=train, validation=held_out, **scaling)


def _matched(
    series: Series, n_channels: int, meta: Mapping[str, Any], drop_outliers: bool
) -> tuple[Embedding, Trials]:
    embedding, recorded = Embedding.from_meta(meta), recorded_labels(meta, n_channels)
    series = series.matching(recorded if meta.get("channels") else (), len(recorded), "the model")
    check_embedded_size(series, embedding)
    fate = "are treated as missing" if drop_outliers else "will dominate the result"
    bounds = outlier_bounds(series.trials)
    report_outliers(series, bounds, f"Such values {fate}.")
    return embedding, without_outliers(series.trials, bounds) if drop_outliers else series.trials
