"""From a Series to trials in model units, for training."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from palrnn.data.column_order import by_roughness
from palrnn.data.delays import suggest_embedding, suggest_lag
from palrnn.data.factor_analysis import factor_analysis
from palrnn.data.inputs import (
    ByInput,
    input_lead,
    input_scaling,
    led,
    with_inputs,
)
from palrnn.data.population import (
    find_population,
    may_be_counts,
    refuse_other_than_counts,
    suits_gaussian,
)
from palrnn.data.recording import Inputs, Recording
from palrnn.data.scaling import fit_scaling, outlier_bounds, report_outliers, without_outliers
from palrnn.data.series import Series, check_channel_count, check_value_count, default_labels
from palrnn.data.skew import choose_transform, refuse_negative
from palrnn.data.splits import split_each, split_in_time
from palrnn.model.count_sensor import CountSensor
from palrnn.model.embedding import Embedding
from palrnn.model.links import PowerLink
from palrnn.model.matrix_sensor import MatrixSensor
from palrnn.model.metadata import Metadata
from palrnn.model.model import Model
from palrnn.model.transform import Transform
from palrnn.settings.base import MAX_LATENT
from palrnn.settings.data import PrepareSettings
from palrnn.settings.sensor import WHITE, SensorChoice
from palrnn.support.arrays import ByChannel, Trials, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
FEWEST_STEPS = 20
_LONG_TRIAL = 200


class Readout(NamedTuple):
    """How components give the channels, whose own `mean` and `scale` these are.

    `lost` is the share of the channels' variance that is neither white noise nor in the components.
    """

    sensor: MatrixSensor | CountSensor
    lost: float
    mean: ByChannel
    scale: ByChannel
    evidence_shift: float


@dataclass(frozen=True, eq=False)
class Prepared:
    """Parts of a recording in model units, and what a model must store to read more of it.

    The parts are the `rows` of a `Recording`. With a `readout`, components stand in for the
    channels, and so `mean` is 0 and `scale` is 1. `cut` names the training trials that the first
    validation trials continue without a break. The `transform` comes before the scaling, and
    `log_jacobian` is what it adds to the log evidence of a held-out row. Channels that may be
    `counts` are kept as they were too, for training and for validation.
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
    cut: tuple[int, ...] = ()
    transform: Transform | None = None
    log_jacobian: float = 0.0
    counts: tuple[Trials, Trials] | None = None

    @property
    def before_validation(self) -> list[Values]:
        """For each validation trial, the training rows that lead up to it, if any."""
        earlier = [self.train[number] for number in self.cut][: len(self.validation)]
        return earlier + [trial[:0] for trial in self.validation[len(earlier) :]]

    def recording(self, *parts: Trials) -> Recording:
        return Recording([trial for part in parts for trial in part], self.n_inputs)

    @property
    def metadata(self) -> Metadata:
        return Metadata.of(self.meta)

    @property
    def channels(self) -> tuple[str, ...]:
        if self.readout:
            return component_labels(len(self.mean))
        return model_labels(self.metadata, len(self.mean))

    @property
    def n_inputs(self) -> int:
        return 0 if self.input_mean is None else len(self.input_mean)

    @property
    def evidence_shift(self) -> float:
        """What turns the held-out log evidence per step of components into that of the channels."""
        return self.log_jacobian + (self.readout.evidence_shift if self.readout else 0.0)

    def seed_for(self, purpose: str, tau: int, seed: int) -> int:
        """The seed of a run's random draws in the step `purpose`."""
        return seed

    def stamp(self, model: Model) -> Model:
        meta = {**model.meta, **self.meta}
        inputs: dict[str, Any] = {"input_mean": self.input_mean, "input_scale": self.input_scale}
        model = replace(model, data_mean=self.mean, data_scale=self.scale, meta=meta, **inputs)
        return model if self.readout else model.with_transform(self.transform)

    def seen_by(self, model: Model) -> Self:
        """With the summaries of a model of these counts, whose loadings were fitted once more."""
        if not (self.counts and (link := model.population)):
            return self
        train, validation = (
            with_inputs(list(map(link.estimate, counts)), self.recording(part).inputs)
            for counts, part in zip(self.counts, (self.train, self.validation), strict=True)
        )
        return replace(self, train=train, validation=validation)

    def lifted(self, model: Model) -> Model:
        """A model of these trials as one of the recorded channels. `Model.reduced` undoes it."""
        if not (readout := self.readout):
            return model
        scaling: dict[str, Any] = {"data_mean": readout.mean, "data_scale": readout.scale}
        if self.transform:
            scaling |= {"data_power": self.transform.power, "data_offset": self.transform.offset}
        if isinstance(own := readout.sensor, MatrixSensor):
            return replace(model, O=own.O, R=own.R, component_R=model.R, **scaling)
        assert own.population
        scaling |= {"count_dispersion": own.dispersion, "count_bias": own.population.bias}
        R = readout.mean / readout.scale**2
        return replace(model, O=own.population.loadings, R=R, component_R=model.R, **scaling)


def prepare(
    series: Series,
    settings: PrepareSettings,
    units: int | None = None,
    sensor: SensorChoice = WHITE,
) -> Prepared:
    """Split in time, then standardise, embed and reduce by what the training part alone shows.

    `units` is the size of a model that must be able to observe the result.
    """
    shares = settings.validation, settings.test
    check_length(series.trials)
    inputs = series.inputs.trials if series.inputs else ()
    split = split_with_inputs(series.trials, inputs, *shares)
    bounds = outlier_bounds(split[0].values or series.trials)
    report_outliers(series, bounds, "Such values are treated as missing.")
    parts = [without_outliers(part.values, bounds) for part in split]
    check_parts(parts[0], parts[1])
    if sensor.power not in (None, 1):
        refuse_negative(series, "a root or a logarithm was asked for")
    if sensor.counts:
        refuse_other_than_counts(series)
    counts = (parts[0], parts[1]) if may_be_counts(parts[0], parts[1], sensor) else None
    population = counts and find_population(counts[0], settings.states)
    if population and not sensor.counts and suits_gaussian(population[0], parts[0], parts[1]):
        counts = population = None
    transform = choose_transform(parts[0], parts[1], 1.0 if population else sensor.power)
    if counts:
        transform.offset[~transform.applies] = 1  # With the power 1, that is just a floor at 0.
    log_jacobian = float(transform.log_jacobian(np.concatenate(parts[1])).mean())
    parts = [list(map(transform, part)) for part in parts]
    mean, scale = fit_scaling(parts[0], series.labels, bool(population))
    parts = [[(trial - mean) / scale for trial in part] for part in parts]
    embedding = _choose_embedding(parts[0], settings)
    check_embedded_size(series, embedding)
    train, validation, test = map(embedding.apply, parts)
    check_parts(train, validation)
    meta = {"channels": list(series.channels), "dt": series.dt, "embedding": asdict(embedding)}
    meta["validation"] = round(settings.validation / (1 - settings.test), 12)
    meta |= _given(
        units=list(series.units), time_unit=series.time_unit, substeps=series.has_substeps
    )
    mean, scale = np.tile(mean, embedding.delays), np.tile(scale, embedding.delays)
    data = Prepared(train, validation, test, mean, scale, meta)
    data = replace(data, transform=transform, log_jacobian=log_jacobian, counts=counts)
    order = by_roughness(data.train)
    if population:
        (link, lost), own = population, PowerLink(transform, mean, scale)
        noise = np.ones(link.loadings.shape[1])
        data = reduced(data, CountSensor(own, link, np.zeros(len(mean)), noise), lost)
    elif not counts and (
        found := _choose_components([trial[:, order] for trial in train], settings.states, units)
    ):
        matrix, back = found[0], np.argsort(order)
        data = reduced(data, replace(matrix, O=matrix.O[back], R=matrix.R[back]), found[1])
    if not embedding.span:  # A delay embedding uses up the first rows of each part.
        pairs = enumerate(zip(train, series.trials, strict=False))
        data = replace(data, cut=tuple(n for n, (part, whole) in pairs if len(part) < len(whole)))
    if not series.inputs:
        return data
    return _driven(data, series.inputs, [part.inputs for part in split])


def _given(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


def split_with_inputs(trials: Trials, inputs: Sequence[Inputs], *shares: float) -> list[Recording]:
    """Trials with inputs may each be the only one of their kind, so each gives up its own end."""
    is_long = np.median([len(trial) for trial in trials]) >= _LONG_TRIAL
    split = split_each if inputs and is_long else split_in_time
    count = inputs[0].shape[1] if inputs else 0
    return [Recording(part, count) for part in split(with_inputs(trials, inputs), *shares)]


def _choose_components(
    train: Trials, states: int | str | None, units: int | None
) -> tuple[MatrixSensor, float] | None:
    N, room = train[0].shape[1], units or MAX_LATENT
    if isinstance(states, int):
        return factor_analysis(train, min(states, room)) if min(states, room) < N else None
    if states is None and room >= N:
        return None
    found = factor_analysis(train, needed=room < N)
    # The model needs units of its own too.
    return (
        factor_analysis(train, max(1, room // 2))
        if found and 2 * found[0].n_observed > room
        else found
    )


def reduced(data: Prepared, sensor: MatrixSensor | CountSensor, lost: float = 0.0) -> Prepared:
    held_out, k = np.concatenate(data.validation), sensor.n_observed
    shifts = sensor.rest_evidence(held_out) - ~np.isnan(held_out) @ np.log(data.scale)
    readout = Readout(sensor, lost, data.mean, data.scale, float(shifts.mean()))
    train, validation, test = (
        [sensor.summarise(trial) for trial in part]
        for part in (data.train, data.validation, data.test)
    )
    parts: dict[str, Any] = {"train": train, "validation": validation, "test": test}
    return replace(data, **parts, mean=np.zeros(k), scale=np.ones(k), readout=readout)


def _driven(data: Prepared, named: Series, inputs: list[list[Inputs]]) -> Prepared:
    mean, scale = input_scaling(inputs[0], named.labels)
    inputs = [[(own - mean) / scale for own in part] for part in inputs]
    training = Recording(with_inputs(data.train, inputs[0]), len(mean))
    lead = input_lead(training.values, training.inputs)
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


def recorded_labels(meta: Metadata, n_channels: int) -> tuple[str, ...]:
    """Names of the channels as recorded, for a model that has `n_channels` after embedding."""
    count, left_over = divmod(n_channels, meta.embedding.delays)
    names = meta.channels or default_labels(count)
    if left_over or len(names) != count:
        raise InputError(
            f"the model's meta.channels and meta.embedding do not fit its {n_channels} channels"
        )
    return names


def model_labels(meta: Metadata, n_channels: int) -> tuple[str, ...]:
    return meta.embedding.labels(recorded_labels(meta, n_channels))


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
