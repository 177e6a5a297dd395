"""From a Series to trials in model units: for training, and for a model that exists."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import numpy as np

from palrnn.recordings.embedding import Embedding, suggest_embedding, suggest_lag
from palrnn.recordings.scaling import fit_scaling, outlier_bounds, report_outliers, without_outliers
from palrnn.recordings.series import Series, check_channel_count, check_value_count, default_labels
from palrnn.recordings.splits import split_in_time
from palrnn.settings.data import PrepareSettings
from palrnn.support.arrays import ByChannel, Trials, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
FEWEST_STEPS = 20
_Model = TypeVar("_Model", bound=Any)


@dataclass(frozen=True, eq=False)
class Prepared:
    """Parts of a recording in model units, and what a model must store to read more of it."""

    train: Trials
    validation: Trials
    test: Trials
    mean: ByChannel
    scale: ByChannel
    meta: Mapping[str, Any]

    @property
    def channels(self) -> tuple[str, ...]:
        return model_labels(self.meta, len(self.mean))

    def seed_for(self, purpose: str, tau: int, seed: int) -> int:
        """The seed of a run's random draws in the step `purpose`."""
        return seed

    def stamp(self, model: _Model) -> _Model:
        meta = {**model.meta, **self.meta}
        return replace(model, data_mean=self.mean, data_scale=self.scale, meta=meta)


def prepare(series: Series, settings: PrepareSettings) -> Prepared:
    """Split in time, then standardise and embed by what the training part alone shows."""
    shares = (settings.validation, settings.test)
    check_length(series.trials)
    bounds = outlier_bounds(split_in_time(series.trials, *shares)[0] or series.trials)
    report_outliers(series, bounds, "Such values are treated as missing.")
    parts = [without_outliers(part, bounds) for part in split_in_time(series.trials, *shares)]
    check_parts(parts[0], parts[1])
    mean, scale = fit_scaling(parts[0], series.labels)
    parts = [[(trial - mean) / scale for trial in part] for part in parts]
    embedding = _choose_embedding(parts[0], settings)
    _check_embedded_size(series, embedding)
    train, validation, test = (embedding.apply(part) for part in parts)
    check_parts(train, validation)
    meta = {"channels": list(series.channels), "dt": series.dt, "embedding": asdict(embedding)}
    meta["validation"] = round(settings.validation / (1 - settings.test), 12)
    mean, scale = np.tile(mean, embedding.delays), np.tile(scale, embedding.delays)
    return Prepared(train, validation, test, mean, scale, meta)


def for_model(
    series: Series,
    mean: ByChannel,
    scale: ByChannel,
    meta: Mapping[str, Any],
    drop_outliers: bool = False,
) -> list[Values]:
    """Match the channels to a model's, then embed and scale them as its training data were."""
    embedding, trials = _matched(series, len(mean), meta, drop_outliers)
    if not (embedded := embedding.apply(trials)):
        raise InputError(f"the model's delay embedding needs at least {embedding.span + 1} steps")
    return [(trial - mean) / scale for trial in embedded]


def prepare_for_model(
    series: Series, mean: ByChannel, scale: ByChannel, meta: Mapping[str, Any], validation: float
) -> Prepared:
    """As `prepare`, with the channels, embedding and scaling of a model that exists."""
    embedding, trials = _matched(series, len(mean), meta, drop_outliers=True)
    check_length(trials)
    train, held_out = (
        [(trial - mean) / scale for trial in embedding.apply(part)]
        for part in split_in_time(trials, validation)
    )
    check_parts(train, held_out)
    return Prepared(train, held_out, [], mean, scale, meta)


def _matched(
    series: Series, n_channels: int, meta: Mapping[str, Any], drop_outliers: bool
) -> tuple[Embedding, Trials]:
    embedding, recorded = Embedding.from_meta(meta), recorded_labels(meta, n_channels)
    series = series.matching(recorded if meta.get("channels") else (), len(recorded), "the model")
    _check_embedded_size(series, embedding)
    fate = "are treated as missing" if drop_outliers else "will dominate the result"
    bounds = outlier_bounds(series.trials)
    report_outliers(series, bounds, f"Such values {fate}.")
    return embedding, without_outliers(series.trials, bounds) if drop_outliers else series.trials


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


def _check_embedded_size(series: Series, embedding: Embedding) -> None:
    channels = series.n_channels * embedding.delays
    check_channel_count(channels, "the embedded series")
    check_value_count(channels * series.steps, "the embedded series")
