"""From a Series to trials in model units, for training."""

import logging
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from palrnn.data.components import Components
from palrnn.data.embedding import Embedding, suggest_embedding, suggest_lag
from palrnn.data.inputs import (
    ByInput,
    Inputs,
    channels_of,
    input_lead,
    input_scaling,
    led,
    with_inputs,
)
from palrnn.data.scaling import fit_scaling, outlier_bounds, report_outliers, without_outliers
from palrnn.data.series import Series, check_channel_count, check_value_count, default_labels
from palrnn.data.splits import split_each, split_in_time
from palrnn.settings.base import MAX_LATENT
from palrnn.settings.data import PrepareSettings
from palrnn.support.arrays import ByChannel, Trials, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
FEWEST_STEPS = 20
_LONG_TRIAL = 200
_Model = TypeVar("_Model", bound=Any)


class Readout(NamedTuple):
    """How components give the channels, whose own `mean` and `scale` these are."""

    components: Components
    mean: ByChannel
    scale: ByChannel
    evidence_shift: float


@dataclass(frozen=True, eq=False)
class Prepared:
    """Parts of a recording in model units, and what a model must store to read more of it.

    A row holds the channels and then any inputs. With a `readout`, components stand in for the
    channels, and so `mean` is 0 and `scale` is 1.
    """

    train: Trials
    validation: Trials
    test: Trials
    mean: ByChannel
    scale: ByChannel
    meta: Mapping[str, Any]
    _: KW_ONLY
    input_mean: ByInput | None = None
    input_scale: ByInput | None = None
    readout: Readout | None = None

    @property
    def channels(self) -> tuple[str, ...]:
        if self.readout:
            return component_labels(len(self.mean))
        return model_labels(self.meta, len(self.mean))

    @property
    def n_inputs(self) -> int:
        return 0 if self.input_mean is None else len(self.input_mean)

    @property
    def evidence_shift(self) -> float:
        """What turns the held-out log evidence per step of components into that of the channels."""
        return self.readout.evidence_shift if self.readout else 0.0

    def seed_for(self, purpose: str, tau: int, seed: int) -> int:
        """The seed of a run's random draws in the step `purpose`."""
        return seed

    def stamp(self, model: _Model) -> _Model:
        meta = {**model.meta, **self.meta}
        inputs = {"input_mean": self.input_mean, "input_scale": self.input_scale}
        return replace(model, data_mean=self.mean, data_scale=self.scale, meta=meta, **inputs)

    def lifted(self, model: _Model) -> _Model:
        """A model of these trials as one of the recorded channels. `Model.reduced` undoes it."""
        if not (readout := self.readout):
            return model
        scaling = {"data_mean": readout.mean, "data_scale": readout.scale}
        own = readout.components
        return replace(model, O=own.O, R=own.R, component_R=model.R, **scaling)


def prepare(series: Series, settings: PrepareSettings, units: int | None = None) -> Prepared:
    """Split in time, then standardise, embed and reduce by what the training part alone shows.

    `units` is the size of a model that must be able to observe the result.
    """
    shares, N = (settings.validation, settings.test), series.n_channels
    check_length(series.trials)
    inputs = series.inputs.trials if series.inputs else ()
    split = split_for_training(with_inputs(series.trials, inputs), bool(inputs), *shares)
    bounds = outlier_bounds(channels_of(split[0], N) or series.trials)
    report_outliers(series, bounds, "Such values are treated as missing.")
    parts = [without_outliers(channels_of(part, N), bounds) for part in split]
    check_parts(parts[0], parts[1])
    mean, scale = fit_scaling(parts[0], series.labels)
    parts = [[(trial - mean) / scale for trial in part] for part in parts]
    embedding = _choose_embedding(parts[0], settings)
    check_embedded_size(series, embedding)
    train, validation, test = map(embedding.apply, parts)
    check_parts(train, validation)
    meta = {"channels": list(series.channels), "dt": series.dt, "embedding": asdict(embedding)}
    meta["validation"] = round(settings.validation / (1 - settings.test), 12)
    meta |= _given(units=list(series.units), time_unit=series.time_unit)
    mean, scale = np.tile(mean, embedding.delays), np.tile(scale, embedding.delays)
    data = Prepared(train, validation, test, mean, scale, meta)
    data = reduced(data, _choose_components(data.train, settings.states, units))
    if not series.inputs:
        return data
    return _driven(data, series.inputs, [[trial[:, N:] for trial in part] for part in split])


def _given(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


def split_for_training(trials: Trials, is_driven: bool, *shares: float) -> list[list[Values]]:
    """Trials with inputs may each be the only one of their kind, so each gives up its own end."""
    is_long = np.median([len(trial) for trial in trials]) >= _LONG_TRIAL
    return (split_each if is_driven and is_long else split_in_time)(trials, *shares)


def _choose_components(
    train: Trials, states: int | str | None, units: int | None
) -> Components | None:
    N, room = train[0].shape[1], units or MAX_LATENT
    if isinstance(states, int):
        return Components.of(train, min(states, room)) if min(states, room) < N else None
    if states is None and room >= N:
        return None
    found = Components.of(train, needed=room < N)
    # The model needs units of its own too.
    return Components.of(train, max(1, room // 2)) if found and 2 * found.count > room else found


def reduced(data: Prepared, components: Components | None) -> Prepared:
    if not components:
        return data
    held_out, k = np.concatenate(data.validation), components.count
    shifts = components.rest_evidence(held_out) - ~np.isnan(held_out) @ np.log(data.scale)
    readout = Readout(components, data.mean, data.scale, float(shifts.mean()))
    train, validation, test = (
        [components.project(trial) for trial in part]
        for part in (data.train, data.validation, data.test)
    )
    return Prepared(train, validation, test, np.zeros(k), np.ones(k), data.meta, readout=readout)


def _driven(data: Prepared, named: Series, inputs: list[list[Inputs]]) -> Prepared:
    mean, scale = input_scaling(inputs[0], named.labels)
    inputs = [[(own - mean) / scale for own in part] for part in inputs]
    rows, N = with_inputs(data.train, inputs[0]), len(data.mean)
    lead = input_lead(channels_of(rows, N), [trial[:, N:] for trial in rows])
    train, validation, test = (
        with_inputs(part, [led(one, lead) for one in own])
        for part, own in zip((data.train, data.validation, data.test), inputs, strict=True)
    )
    meta = {**data.meta, "inputs": list(named.channels), "input_lead": lead}
    meta |= _given(input_units=list(named.units))
    parts: dict[str, Any] = {"train": train, "validation": validation, "test": test}
    return replace(data, **parts, meta=meta, input_mean=mean, input_scale=scale)


def component_labels(count: int) -> tuple[str, ...]:
    return tuple(f"component {number}" for number in range(1, count + 1))


def recorded_labels(meta: Mapping[str, Any], n_channels: int) -> tuple[str, ...]:
    """Names of the channels as recorded, for a model that has `n_channels` after embedding."""
    count, left_over = divmod(n_channels, Embedding.from_meta(meta).delays)
    names = meta.get("channels") or default_labels(count)
    if left_over or not isinstance(names, list | tuple) or len(names) != count:
        raise InputError(
            f"the model's meta.channels and meta.embedding do not fit its {n_channels} channels"
        )
    return tuple(map(str, names))


def model_labels(meta: Mapping[str, Any], n_channels: int) -> tuple[str, ...]:
    return Embedding.from_meta(meta).labels(recorded_labels(meta, n_channels))


def check_length(trials: Trials) -> None:
    if (steps := sum(int((~np.isnan(trial).all(axis=1)).sum()) for trial in trials)) < FEWEST_STEPS:
        raise InputError(
            f"the data are too short: {steps} steps, and the minimum for training is {FEWEST_STEPS}"
        )


def check_parts(train: Trials, validation: Trials) -> None:
    for name, part in (("training", train), ("validation", validation)):
        if max(map(len, part), default=0) < 2:
            raise InputError(
                f"the data are too short: the {name} part needs a trial of at least 2 steps, "
                "beyond those that a delay embedding uses up. Change --validation or --delays."
            )


def _choose_embedding(train: Trials, settings: PrepareSettings) -> Embedding:
    if settings.delays == 1:
        return Embedding()
    if settings.delays == "auto":
        embedding = suggest_embedding(train, settings.lag)
    else:
        embedding = Embedding(settings.delays, settings.lag or suggest_lag(train))
    logger.info("Delay embedding: %d delays of lag %d", embedding.delays, embedding.lag)
    return embedding


def check_embedded_size(series: Series, embedding: Embedding) -> None:
    channels = series.n_channels * embedding.delays
    check_channel_count(channels, "the embedded series")
    check_value_count(
        channels * (series.steps + embedding.span * len(series.trials)), "the embedded series"
    )
