"""Calibrate the noise of a batch of trained models: the `calibrated` arm."""

from dataclasses import replace

from palrnn.settings.calibration import CalibrationSettings
from palrnn.stages.job import Fitted, Job
from palrnn.stages.store import Entry
from palrnn.training.calibration import calibrate


def run(job: Job, settings: CalibrationSettings) -> None:
    trained = job.fitted(arm="baseline")
    for start, entry in zip(trained, calibrated(job, settings, trained), strict=True):
        outcome = replace(start, arm="calibrated")
        job.keep(
            replace(outcome, status="calibrated", model=entry.model) if entry else outcome, entry
        )
    job.write_rows()


def calibrated(job: Job, settings: CalibrationSettings, runs: list[Fitted]) -> list[Entry | None]:
    data = job.data.train, job.data.validation
    return job.for_models(
        job.computation("calibration", [calibrate.__module__], settings, *data),
        runs,
        lambda models, _, seeds: calibrate(models, *data, settings, seeds=seeds, device=job.device),
    )
