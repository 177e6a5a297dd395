"""The job of the arm that needs no teacher forcing."""

from dataclasses import dataclass, replace

from palrnn.models.model import Model, as_model
from palrnn.pipeline.attempts import Problem
from palrnn.pipeline.making import Fitted
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.study.job import Job, takes_params
from palrnn.study.making import keep
from palrnn.training.evidence.attempt import fit_evidence


@dataclass(frozen=True)
class _Found:
    status: str
    model: Model | None


@takes_params
def fit_by_evidence(
    job: Job, settings: EvidenceFitSettings, tau: int, seeds: list[int], arm: str
) -> None:
    """One attempt, so that nothing chooses among models. `tau` pairs it with the other arms."""
    problem = Problem(job.data, job.work)

    def fit(streams: list[int]) -> list[_Found]:
        judge = problem.judge
        if not (factors := fit_evidence(judge.train, settings, *streams, scale=judge.scale)):
            return [_Found("diverged", None)]
        factors = problem.with_free_noise(factors, settings, CalibrationSettings().max_steps)
        if not settings.hidden:  # Free runs then start from noisy rows, as the other arms' do.
            factors = replace(factors, starts=factors.starts[:0])
        return [_Found("trained", as_model(factors))]

    for seed in seeds:
        case = (job.data.own_seed("evidence-fit", tau, seed),)
        (entry,) = job.work.compute("evidence-fit", settings, [job.data.train], [case], fit)
        facts = {"tau": tau, "seed": seed, "noise": "calibrated"}
        model = entry.model and job.data.stamp(entry.model).with_meta(**facts)
        keep(job, Fitted(tau, seed, entry.result["status"], model, entry=entry), arm)
