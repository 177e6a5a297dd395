"""Fine-tune by particle SAEM: the three `saem` arms."""

from typing import Literal

from palrnn.settings.saem import SAEMSettings
from palrnn.stages.job import Fitted, Job
from palrnn.stages.store import Entry
from palrnn.training.saem import saem

Blocks = Literal["calib", "full"]
_START_AND_BLOCKS: dict[str, tuple[str, Blocks]] = {
    "saem_calib": ("baseline", "calib"),
    "saem_full": ("baseline", "full"),
    "saem_full_calibrated": ("calibrated", "full"),
}


def run(job: Job, settings: SAEMSettings, tau: int, arms: list[str]) -> None:
    for arm in arms:
        start_arm, blocks = _START_AND_BLOCKS[arm]
        for start in job.fitted(arm=start_arm, tau=tau):
            job.keep_finetuned(start, arm, _tuned(job, settings, start, blocks))
    job.write_rows()


def _tuned(job: Job, settings: SAEMSettings, start: Fitted, blocks: Blocks) -> Entry | None:
    data = job.data.train, job.data.validation
    settings = settings.for_start(calibrated=start.arm == "calibrated")
    return job.for_model(
        job.computation("saem", [saem.__module__], settings, blocks, *data),
        start,
        lambda model, seed: saem(
            model, *data, settings, blocks=blocks, seed=seed, checkpoints=job.checkpoints
        ),
    )
