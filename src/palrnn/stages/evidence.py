"""Held-out evidence of a batch of models."""

import math

from palrnn.inference.evidence import estimate_evidence
from palrnn.settings.evidence import EvidenceSettings
from palrnn.stages.job import Fitted, Job, Row


def run(job: Job, settings: EvidenceSettings, tau: int) -> None:
    runs = job.measurable(tau)
    for fitted, row in zip(runs, evidence_rows(job, settings, runs), strict=True):
        job.add("evidence", fitted, row)
    job.write_rows()


def evidence_rows(job: Job, settings: EvidenceSettings, runs: list[Fitted]) -> list[Row]:
    entries = job.for_models(
        job.computation("evidence", [estimate_evidence.__module__], settings, job.data.test),
        runs,
        lambda models, _, seeds: estimate_evidence(
            models, job.data.test, settings, seeds=seeds, device=job.device
        ),
    )
    return [
        _row(job.credit(fitted, entry)) if entry else {"status": fitted.status}
        for fitted, entry in zip(runs, entries, strict=True)
    ]


def _row(result: Row) -> Row:
    status = "ok" if math.isfinite(result["log_evidence_per_step"]) else "not finite"
    return {"status": status, **{key: result[key] for key in result.keys() - {"per_window"}}}
