"""The jobs that make models. The pipeline does the work, and they file its results."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.arms import METHODS
from palrnn.models.model_file import save_model
from palrnn.pipeline import making
from palrnn.pipeline.checks import fitted_to
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.settings.itf import ITFSettings
from palrnn.study.job import Job, takes_params
from palrnn.training.itf import Run


@takes_params
def train(job: Job, settings: ITFSettings, taus: list[int], seeds: list[int]) -> None:
    runs = [Run(tau, seed) for seed in seeds for tau in taus]
    for run in making.train(job.data, runs, settings, job.work):
        keep(job, run, "baseline")


@takes_params
def calibrate(job: Job, settings: CalibrationSettings) -> None:
    for run in making.calibrate(job.data, job.fitted(arm="baseline"), settings, job.work):
        keep(job, run, "calibrated")


def finetune(job: Job, settings: dict[str, Any], tau: int, arms: dict[str, list[str]]) -> None:
    """`arms` gives each arm's parent and method."""
    for arm, (parent, method) in arms.items():
        checked = METHODS[method].settings(**settings)
        for start in job.fitted(arm=parent, tau=tau):
            keep(job, making.finetune(job.data, start, method, checked, job.work), arm)


def keep(job: Job, run: making.Fitted, arm: str) -> None:
    """Save the model, if there is one, and give the run its rows."""
    run, folder, file = replace(run, arm=arm), Path(job.outputs.models), None
    folder.mkdir(parents=True, exist_ok=True)
    result = job.credit(run, run.entry) or {}
    row = {"status": run.status, "loss": result.get("loss")}
    if run.entry:
        row["backend"] = run.entry.record["backend"]
    if model := run.model:
        path = folder / f"tau{run.tau}_seed{run.seed}_{arm}.npz"
        labels = job.identify(run) if job.data.labelled else {}
        noted = model if job.data.truth else fitted_to(model, job.data.train)
        save_model(job.data.lifted(noted).with_meta(**labels), path)
        file = str(path.relative_to(job.root))
        observed, hidden = np.split((model.factors or model).Q, [model.n_channels])
        row |= {"q_observed": observed.mean(), "r": model.R.mean()}
        row["q_hidden"] = hidden.mean() if hidden.size else None
    job.made["models"].append({**job.identify(run), "status": run.status, "file": file})
    job.add("runs", run, row)
    for point in result.get("trace", []):
        job.add("traces", run, point)
