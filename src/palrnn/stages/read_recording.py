"""Read a user's recording, split it in time and standardise it."""

from palrnn.data.preparation import prepare
from palrnn.data.readers import read_series
from palrnn.settings.datasets import RecordingSettings
from palrnn.stages.dataset import Dataset
from palrnn.stages.job import Job
from palrnn.support.errors import InputError


def run(job: Job, settings: RecordingSettings) -> None:
    series = read_series(settings.files, settings)
    prepared = prepare(series, settings)
    if not prepared.test:
        raise InputError(f"recording {settings.name} leaves no test data: raise its `test` share")
    Dataset(
        train=list(prepared.train),
        validation=list(prepared.validation),
        test=list(prepared.test),
        truth={},
        mean=prepared.mean,
        scale=prepared.scale,
        dt=series.dt,
        exponents=None,
        identity={"dataset": settings.name, "system": "recording"},
        meta=dict(prepared.meta),
    ).save(job.outputs[0])
