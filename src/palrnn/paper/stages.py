"""Training, calibrating and fine-tuning a teacher-forced model. Each records itself in `meta`."""

import logging
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from palrnn.cache import Entry, Workspace
from palrnn.data.preparation import Prepared
from palrnn.model.model import Model
from palrnn.paper.budget import affordable, warn_of_little_data
from palrnn.paper.finetuning import calibration
from palrnn.paper.finetuning.result import KEPT, finetuning_stem
from palrnn.paper.forcing import train as training
from palrnn.paper.forcing.rollout import with_baseline_noise
from palrnn.paper.forcing.train import Run
from palrnn.settings.base import Settings
from palrnn.settings.finetuning import CalibrationSettings, GuardedSettings, SAEMSettings
from palrnn.settings.itf import ITFSettings
from palrnn.settings.methods import METHODS
from palrnn.support.migrations import has_guarded_checkpoint

logger = logging.getLogger(__name__)
NOT_CALIBRATED = "not calibrated"


@dataclass(frozen=True)
class Fitted:
    """A run after some step, which `entry` records. `model` is None once the run has diverged."""

    tau: int
    seed: int
    status: str
    model: Model | None
    arm: str = ""
    entry: Entry | None = None


def train(
    data: Prepared, runs: Sequence[Run], settings: ITFSettings, work: Workspace
) -> list[Fitted]:
    return train_each([data] * len(runs), runs, settings, work)


def train_each(
    datasets: Sequence[Prepared], runs: Sequence[Run], settings: ITFSettings, work: Workspace
) -> list[Fitted]:
    """Each run on its own data."""

    def missing(numbers: list[int]) -> Sequence[Any]:
        trials, todo = [datasets[n].train for n in numbers], [runs[n] for n in numbers]
        options = work.device, work.checkpoints, datasets[0].n_inputs
        return training.train_each(trials, todo, settings, *options)

    def fitted(data: Prepared, run: Run, entry: Entry) -> Fitted:
        model = entry.model and data.stamp(entry.model).with_meta(
            noise="baseline",
            loss=entry.result["loss"],
            backend=entry.record["backend"],
            versions=entry.record["versions"],
        )
        return Fitted(run.tau, run.seed, entry.result["status"], model, entry=entry)

    named = {id(data): [data.train] for data in datasets}
    cases = [
        (named[id(data)], (run.tau, run.seed)) for data, run in zip(datasets, runs, strict=True)
    ]
    return list(
        map(fitted, datasets, runs, work.compute_each("training", settings, cases, missing))
    )


def calibrate(
    data: Prepared, starts: Sequence[Fitted], settings: CalibrationSettings, work: Workspace
) -> list[Fitted]:
    def missing(models: list[Model], _: list[int], seeds: list[int]) -> Sequence[Any]:
        parts, kept = (data.train, data.validation), work.checkpoints
        return calibration.calibrate(models, *parts, settings, seeds=seeds, checkpoints=kept)

    def fitted(start: Fitted, entry: Entry | None) -> Fitted:
        if entry is None:
            return replace(start, entry=None)
        if not np.isfinite(entry.result["validation_evidence"]):
            logger.warning("Calibration failed, since the filter overflows: the noise is unchanged")
            return replace(start, status=NOT_CALIBRATED, entry=entry)
        return _after(start, entry, "calibrated", noise="calibrated", calibration=dump)

    if models := [start.model for start in starts if start.model]:
        settings = affordable(settings, METHODS["calibrate"].steps, models[0], data.train)
    dump, parts = settings.model_dump(), [data.train, data.validation]
    entries = for_models(work, "calibration", settings, parts, starts, data.seed_for, missing)
    return list(map(fitted, starts, entries))


def finetune(
    data: Prepared, start: Fitted, name: str, settings: Settings, work: Workspace
) -> Fitted:
    """Apply the method `name`, after whatever it needs that the model's noise still lacks."""
    method = METHODS[name]
    if (model := start.model) is None:
        return replace(start, entry=None)
    if name != "calibrate":
        warn_of_little_data(model, data.train)
    if model.metadata.noise == "placeholder":
        model = with_baseline_noise(model, data.train, start.tau).with_meta(noise="baseline")
        start = replace(start, model=model)
    is_calibrated = model.metadata.noise == "calibrated"
    if method.needs_calibration and not is_calibrated:
        (start,) = calibrate(data, [start], CalibrationSettings(), work)
    if isinstance(settings, SAEMSettings):
        settings = settings.for_start(is_calibrated)

    def tune(models: list[Model], _: list[int], seeds: list[int]) -> Sequence[Any]:
        options = {"seed": seeds[0], "checkpoints": work.checkpoints, **method.options}
        function = pkgutil.resolve_name(method.function)
        return [function(models[0], data.train, data.validation, settings, **options)]

    if isinstance(settings, CalibrationSettings):
        (tuned,) = calibrate(data, [start], settings, work)
    else:
        settings = _settings_of_checkpoint(data, start, settings, work) or affordable(
            settings, method.steps, model, data.train
        )
        inputs = [*method.options.values(), data.train, data.validation]
        (entry,) = for_models(work, method.kind, settings, inputs, [start], data.seed_for, tune)
        assert entry
        # A method that hands back its start has not changed the noise either.
        unchanged = entry.result["status"] == KEPT
        noise = {} if unchanged else {"noise": method.noise}
        tuned = _after(start, entry, entry.result["status"], **noise)
    assert tuned.model and tuned.entry
    ran = tuned.entry.result.get("settings", settings.model_dump())
    record = {"method": name, "status": tuned.status, "seed": start.seed, "settings": ran}
    return replace(tuned, model=tuned.model.with_meta(finetuning=record))


def for_models(
    work: Workspace,
    kind: str,
    settings: Settings,
    data: Sequence[Any],
    runs: Sequence[Fitted],
    seed_for: Callable[[str, int, int], int],
    function: Callable[[list[Model], list[int], list[int]], Sequence[Any]],
) -> list[Entry | None]:
    """The entries of `function(models, taus, seeds)`, and None for a run that has no model."""
    cases = [(run.model, run.tau, seed_for(kind, run.tau, run.seed)) for run in runs if run.model]
    entries = iter(work.compute(kind, settings, data, cases, function))
    return [next(entries) if run.model else None for run in runs]


def _settings_of_checkpoint(
    data: Prepared, start: Fitted, settings: Settings, work: Workspace
) -> Settings | None:
    """Those of an unfinished guarded fine-tuning from before `hidden_noise` existed, if any."""
    if not (isinstance(settings, GuardedSettings) and start.model and work.folder):
        return None
    old = settings.model_copy(update={"hidden_noise": None})
    seed = data.seed_for("guarded", start.tau, start.seed)
    stem = finetuning_stem(start.model, [*data.train, *data.validation], old, seed)
    if "hidden_noise" in settings.model_fields_set or not has_guarded_checkpoint(work.folder, stem):
        return None
    logger.warning("This run began without `hidden_noise`, so the hidden units keep their noise")
    return old


def _after(start: Fitted, entry: Entry, status: str, **meta: Any) -> Fitted:
    assert start.model and entry.model
    meta = {**start.model.meta, **meta, "versions": entry.record["versions"]}
    return replace(start, status=status, model=replace(entry.model, meta=meta), entry=entry)
