"""The jobs that make models: training, calibration, fine-tuning and the evidence fit."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.analysis.checks import fitted_to
from palrnn.fitting.attempts import Problem
from palrnn.fitting.evidence.attempt import fit_evidence
from palrnn.model.file import save_model
from palrnn.model.model import Model, as_model
from palrnn.paper import stages
from palrnn.paper.forcing.train import Run
from palrnn.paper.stages import Fitted
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.settings.itf import ITFSettings
from palrnn.settings.methods import METHODS
from palrnn.study.job import Job, takes_params


@takes_params
def train(jobs: list[Job], settings: ITFSettings, taus: list[int], seeds: list[list[int]]) -> None:
    """Each job has its own data and seeds. A GPU trains them all at once."""
    pairs = zip(jobs, seeds, strict=True)
    owners, runs = zip(
        *((job, Run(t, s)) for job, own in pairs for s in own for t in taus), strict=True
    )
    trained = stages.train_each([job.data for job in owners], runs, settings, jobs[0].work)
    for job, run in zip(owners, trained, strict=True):
        keep(job, run, "baseline")


@takes_params
def calibrate(job: Job, settings: CalibrationSettings) -> None:
    for run in stages.calibrate(job.data, job.fitted(arm="baseline"), settings, job.work):
        keep(job, run, "calibrated")


def finetune(job: Job, settings: dict[str, Any], tau: int, arms: dict[str, list[str]]) -> None:
    """`arms` gives each arm's parent and method."""
    for arm, (parent, method) in arms.items():
        checked = METHODS[method].settings(**settings)
        for start in job.fitted(arm=parent, tau=tau):
            keep(job, stages.finetune(job.data, start, method, checked, job.work), arm)


def keep(job: Job, run: Fitted, arm: str) -> None:
    """Save the model, if there is one, and give the run its rows."""
    run, folder, file = replace(run, arm=arm), Path(job.outputs.get("models")), None
    folder.mkdir(parents=True, exist_ok=True)
    result = job.credit(run, run.entry) or {}
    row = {"status": run.status, "loss": result.get("loss")}
    if run.entry:
        row["backend"] = run.entry.record["backend"]
    if model := run.model:
        path = folder / f"tau{run.tau}_seed{run.seed}_{arm}.npz"
        labels = job.identify(run) if job.data.truth else {}
        noted = model if job.data.truth else fitted_to(model, job.data.recording(job.data.train))
        save_model(job.data.lifted(noted).with_meta(**labels), path)
        file = str(path.relative_to(job.root))
        observed, hidden = np.split(model.dynamics.Q, [model.n_channels])
        row |= {"q_observed": observed.mean(), "r": model.R.mean()}
        row["q_hidden"] = hidden.mean() if hidden.size else None
    job.made["models"].append({**job.identify(run), "status": run.status, "file": file})
    job.add("runs", run, row)
    for point in result.get("trace", []):
        job.add("traces", run, point)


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
        factors = problem.with_free_noise(factors, settings)
        if not settings.hidden:  # Free runs then start from noisy rows, as the other arms' do.
            factors = replace(factors, starts=factors.starts[:0])
        return [_Found("trained", as_model(factors))]

    for seed in seeds:
        case = (job.data.own_seed("evidence-fit", tau, seed),)
        (entry,) = job.work.compute("evidence-fit", settings, [job.data.train], [case], fit)
        facts = {"tau": tau, "seed": seed, "noise": "calibrated"}
        model = entry.model and job.data.stamp(entry.model).with_meta(**facts)
        keep(job, Fitted(tau, seed, entry.result["status"], model, entry=entry), arm)
