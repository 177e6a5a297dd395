"""Train a batch of models by ITF: the `baseline` arm."""

from palrnn.settings.itf import ITFSettings
from palrnn.stages.job import Fitted, Job
from palrnn.stages.store import Entry
from palrnn.training.itf import Run, train_itf


def run(job: Job, settings: ITFSettings, taus: list[int], seeds: list[int]) -> None:
    cases = [(tau, seed) for seed in seeds for tau in taus]
    for (tau, seed), entry in zip(cases, train(job, settings, cases), strict=True):
        trained = Fitted(tau, seed, "baseline", entry.result["status"], entry.model)
        job.keep(trained, entry, loss=entry.result["loss"])
    job.write_rows()


def train(job: Job, settings: ITFSettings, cases: list[tuple[int, int]]) -> list[Entry]:
    return job.computation("training", [train_itf.__module__], settings, job.data.train).many(
        cases,
        lambda missing: train_itf(
            job.data.train,
            [Run(*case) for case in missing],
            settings,
            device=job.device,
            checkpoints=job.checkpoints,
        ),
    )
