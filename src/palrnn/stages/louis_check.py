"""Does Louis' identity match a direct Hessian? On a tiny model, and on a trained one."""

from palrnn.data.windows import Windows
from palrnn.geometry.checks import exact_check, louis_check
from palrnn.settings.experiments import LouisCheckSettings
from palrnn.stages.job import Job
from palrnn.support.seeds import derive_seed


def run(job: Job, settings: LouisCheckSettings, tau: int, seed: int) -> None:
    (fitted,) = job.fitted(arm="calibrated", tau=tau, seed=seed)
    particles, paths, code = settings.particles, settings.paths, [louis_check.__module__]
    windows = Windows(job.data.test, settings.window).tile(settings.windows)
    tiny = job.computation("exact_check", code, settings).one(
        (derive_seed("exact_check"),),
        lambda stream: exact_check(
            particles=particles, paths=paths, repeats=settings.tiny_repeats, seed=stream
        ),
    )
    full = job.for_model(
        job.computation("louis_check", code, settings, windows),
        fitted,
        lambda model, stream: louis_check(
            model,
            windows,
            particles=particles,
            paths=paths,
            repeats=settings.repeats,
            directions=settings.directions,
            seed=stream,
        ),
    )
    for case, owner, entry in (("tiny", None, tiny), ("full", fitted, full)):
        for row in job.credit(owner, entry) if entry else []:
            job.add("louis_check", None, {"case": case, **row})
    job.write_rows()
