"""The switching AR(1), over gate noises and seeds."""

from palrnn.models.toy import run_toy
from palrnn.settings.experiments import ToySettings
from palrnn.stages.job import Job


def run(job: Job, settings: ToySettings) -> None:
    def every_series() -> list[dict[str, float]]:
        shared = settings.steps, settings.coefficients, settings.noise
        return [
            {"gate_noise": gate_noise, "seed": seed, **vars(run_toy(gate_noise, seed, *shared))}
            for gate_noise in settings.gate_noises
            for seed in range(settings.seeds)
        ]

    entry = job.computation("toy", [run_toy.__module__], settings).one((), every_series)
    for row in job.credit(None, entry):
        job.add("toy", None, row)
    job.write_rows()
