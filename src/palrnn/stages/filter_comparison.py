"""How far is the gate-conditioned filter from the exact utility filter?"""

from palrnn.data.windows import Windows
from palrnn.inference.diagnostics import compare_filters
from palrnn.models.model import Model
from palrnn.settings.experiments import FilterComparisonSettings
from palrnn.stages.job import Job, Row


def run(job: Job, settings: FilterComparisonSettings, tau: int, seed: int) -> None:
    (fitted,) = job.fitted(arm="calibrated", tau=tau, seed=seed)
    windows = Windows(job.data.test, settings.window).tile(settings.windows)

    def compare(model: Model, stream: int) -> list[Row]:
        sizes, repeats = settings.particles, settings.repeats
        rows = [row for n in sizes for row in compare_filters(model, windows, n, repeats, stream)]
        # The moment filter has no particles, so its row is the same each time.
        return list({(row["filter"], row["particles"]): row for row in rows}.values())

    comparison = job.computation(
        "filter_comparison", [compare_filters.__module__], settings, windows
    )
    entry = job.for_model(comparison, fitted, compare)
    for row in job.credit(fitted, entry) if entry else []:
        job.add("filter_comparison", fitted, row)
    job.write_rows()
