"""Curvatures and their gap for a batch of models."""

from palrnn.geometry.curvature import estimate_curvature
from palrnn.settings.curvature import CurvatureSettings
from palrnn.stages.job import Fitted, Job, Row
from palrnn.tables import WEIGHTINGS


def run(job: Job, settings: CurvatureSettings, tau: int) -> None:
    runs = job.measurable(tau)
    for fitted, rows in zip(runs, curvature_rows(job, settings, runs), strict=True):
        for row in rows:
            job.add("curvature", fitted, row)
    job.write_rows()


def curvature_rows(job: Job, settings: CurvatureSettings, runs: list[Fitted]) -> list[list[Row]]:
    """For each run, a row a weighting."""
    entries = job.for_models(
        job.computation("curvature", [estimate_curvature.__module__], settings, job.data.test),
        runs,
        lambda models, taus, seeds: estimate_curvature(
            models, job.data.test, taus, settings, seeds=seeds, device=job.device
        ),
    )
    results = [
        job.credit(fitted, entry) if entry else {"status": fitted.status}
        for fitted, entry in zip(runs, entries, strict=True)
    ]
    return [[_row(result, weighting) for weighting in WEIGHTINGS] for result in results]


def _row(result: Row, weighting: str) -> Row:
    values = {key: value for key, value in result.items() if key != "standard_errors"}
    values |= {f"{key}_se": value for key, value in result.get("standard_errors", {}).items()}
    row = {key: v[weighting] if isinstance(v, dict) else v for key, v in values.items()}
    return {"weighting": weighting, **row}
