"""Fine-tuning a model on the evidence, with its scores before and after."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from palrnn.api.inputs import (
    Data,
    ModelLike,
    PathLike,
    as_model,
    checked,
    forcing_interval,
    model_trials,
    read,
    time_step,
)
from palrnn.api.measuring import DataEvidence, held_out_dynamics, held_out_evidence
from palrnn.data.preparation import check_length, check_parts
from palrnn.data.splits import split_in_time
from palrnn.dynamics.scores import Dynamics
from palrnn.inference.forced import with_baseline_noise
from palrnn.models.model import Model
from palrnn.report.cautions import has_high_floor
from palrnn.settings.calibration import CalibrationSettings
from palrnn.settings.data import PrepareSettings
from palrnn.settings.guarded import GuardedSettings
from palrnn.settings.saem import SAEMSettings
from palrnn.support.arrays import Trials
from palrnn.support.devices import resolve_device
from palrnn.support.errors import InputError
from palrnn.support.provenance import versions
from palrnn.training.calibration import calibrate
from palrnn.training.saem import saem

logger = logging.getLogger(__name__)
Method = Literal["guarded", "saem-full", "saem-calib", "calibrate"]


@dataclass(frozen=True)
class Scores:
    """On the validation part. `dynamics` is None if that is too short to score."""

    evidence: DataEvidence
    dynamics: Dynamics | None


@dataclass(frozen=True)
class Finetuning:
    model: Model
    method: str
    status: str
    before: Scores
    after: Scores


def finetune(
    model: ModelLike,
    data: Data,
    *,
    method: Method = "guarded",
    steps: int | None = None,
    validation: float | None = None,
    seed: int = 0,
    device: str = "auto",
    checkpoints: PathLike | None = None,
) -> Finetuning:
    """Fine-tune on the start of the data, for `steps` gradient steps or EM iterations.

    The scores come from the end of the data, which also steers the method: test on other data.
    """
    settings = _settings(method, steps)
    model, series, device = as_model(model, uses_noise=False), read(data), resolve_device(device)
    if validation is None:
        validation = model.meta.get("validation")
    share = checked(PrepareSettings, validation=validation).validation
    dt = time_step(model, series)
    train, held_out = training_parts(model_trials(model, series, drop_outliers=True), share)

    def scores(scored: Model) -> Scores:
        evidence = held_out_evidence(scored, held_out, seed, device)
        return Scores(evidence, held_out_dynamics(scored, held_out, dt, seed))

    start, folder = model, None if checkpoints is None else Path(checkpoints)
    if model.meta.get("noise") == "placeholder":
        start = with_baseline_noise(model, train, forcing_interval(model))
    if isinstance(settings, CalibrationSettings):
        tuned, status = calibrated(start, train, held_out, settings, seed, device), "calibrated"
    elif isinstance(settings, SAEMSettings):
        blocks: Literal["full", "calib"] = "full" if method == "saem-full" else "calib"
        settings = settings.for_start(calibrated=model.meta.get("noise") == "calibrated")
        result = saem(
            start, train, held_out, settings, blocks=blocks, seed=seed, checkpoints=folder
        )
        tuned, status = result.model, result.status
    else:
        from palrnn.training.guarded import guarded_finetune

        if model.meta.get("noise") != "calibrated":
            start = calibrated(start, train, held_out, CalibrationSettings(), seed, device)
        result = guarded_finetune(start, train, held_out, settings, seed=seed, checkpoints=folder)
        tuned, status = result.model, result.status
    record = {"method": method, "status": status, "seed": seed, "settings": settings.model_dump()}
    noise = "saem" if isinstance(settings, SAEMSettings) else "calibrated"
    meta = {**model.meta, "noise": noise, "finetuning": record, "versions": versions()}
    tuned = replace(tuned, data_mean=model.data_mean, data_scale=model.data_scale, meta=meta)
    before, after = scores(model), scores(tuned)
    if after.dynamics and has_high_floor(after.dynamics, model.n_channels):
        logger.warning(
            "The validation part is too short to judge the attractor: its two halves differ by a "
            "D_stsp of %.1f. Run `evaluate` on a longer recording.",
            after.dynamics.d_stsp_floor,
        )
    return Finetuning(tuned, method, status, before, after)


def training_parts(trials: Trials, validation: float) -> tuple[Trials, Trials]:
    check_length(trials)
    train, held_out = split_in_time(trials, validation)
    check_parts(train, held_out)
    return train, held_out


def calibrated(
    model: Model,
    train: Trials,
    held_out: Trials,
    settings: CalibrationSettings,
    seed: int,
    device: str,
) -> Model:
    return calibrate([model], train, held_out, settings, seeds=[seed], device=device)[0].model


def _settings(
    method: str, steps: int | None
) -> GuardedSettings | SAEMSettings | CalibrationSettings:
    if method not in get_args(Method):
        raise InputError(f"method must be one of {', '.join(get_args(Method))}, not {method!r}")
    if method == "guarded":
        return checked(GuardedSettings, steps=steps)
    if method == "calibrate":
        return checked(CalibrationSettings, max_steps=steps)
    return checked(SAEMSettings, iterations=steps)
