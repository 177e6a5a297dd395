"""Fine-tune by our method: the `guarded` arm, or one of its ablations."""

from palrnn.settings.guarded import GuardedSettings
from palrnn.stages.job import Job
from palrnn.training.guarded import guarded_finetune


def run(job: Job, settings: GuardedSettings, tau: int, arm: str) -> None:
    data = job.data.train, job.data.validation
    for start in job.fitted(arm="calibrated", tau=tau):
        entry = job.for_model(
            job.computation("guarded", [guarded_finetune.__module__], settings, *data),
            start,
            lambda model, seed: guarded_finetune(
                model, *data, settings, seed=seed, checkpoints=job.checkpoints
            ),
        )
        job.keep_finetuned(start, arm, entry)
    job.write_rows()
