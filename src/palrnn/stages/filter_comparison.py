"""How far is the gate-conditioned filter from the exact utility filter?"""

from palrnn.data.windows import Windows
from palrnn.inference.diagnostics import compare_filters
from palrnn.settings.experiments import FilterComparisonSettings
from palrnn.stages.job import Job


def run(job: Job, settings: FilterComparisonSettings, tau: int, seed: int) -> None:
    (fitted,) = job.fitted(arm="calibrated", tau=tau, seed=seed)
    windows = Windows(job.data.test, settings.window).tile(settings.windows)
    entry = job.for_model(
        job.computation("filter_comparison", [compare_filters.__module__], settings, windows),
        fitted,
        lambda model, stream: compare_filters(
            model, windows, settings.particles, settings.repeats, stream
        ),
    )
    for row in job.credit(fitted, entry) if entry else []:
        job.add("filter_comparison", fitted, row)
    job.write_rows()
