"""The experiments beside the grid: the toy, three checks of the estimators, and the control."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from palrnn.data.windows import Windows
from palrnn.model.model import Model
from palrnn.paper.curvature import checks
from palrnn.paper.filters.diagnostics import compare_filters
from palrnn.paper.forcing.train import Run
from palrnn.paper.stages import Fitted, calibrate, train
from palrnn.paper.toy import run_toy
from palrnn.settings.curvature import CurvatureSettings
from palrnn.settings.evidence import EvidenceSettings
from palrnn.settings.experiments import (
    FilterComparisonSettings,
    GapSweepSettings,
    LouisCheckSettings,
    ToySettings,
)
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.settings.itf import ITFSettings
from palrnn.study.job import Job, takes_params
from palrnn.study.job_files import Row
from palrnn.study.jobs.measures import curvature_rows, evidence_rows
from palrnn.support.seeds import derive_seed


@takes_params
def toy(job: Job, settings: ToySettings) -> None:
    def every_series() -> list[list[Row]]:
        shared = settings.steps, settings.coefficients, settings.noise
        rows = [
            {"gate_noise": gate_noise, "seed": seed, **vars(run_toy(gate_noise, seed, *shared))}
            for gate_noise in settings.gate_noises
            for seed in range(settings.seeds)
        ]
        return [rows]

    for row in job.credit(None, *job.work.compute("toy", settings, [], [()], every_series)):
        job.add("toy", None, row)


@takes_params
def louis_check(job: Job, settings: LouisCheckSettings, tau: int, seed: int) -> None:
    run = job.calibrated(tau, seed)
    sizes: dict[str, Any] = {"particles": settings.particles, "paths": settings.paths}
    windows = Windows(job.data.test, settings.window).tile(settings.windows)

    def tiny(seeds: list[int]) -> list[Any]:
        return [checks.exact_check(**sizes, repeats=settings.tiny_repeats, seed=seeds[0])]

    def full(model: Model, stream: int) -> Any:
        effort = {"repeats": settings.repeats, "directions": settings.directions, **sizes}
        return checks.louis_check(model, windows, **effort, seed=stream)

    (exact,) = job.work.compute("exact_check", settings, [], [(derive_seed("exact_check"),)], tiny)
    for row in job.credit(None, exact):
        job.add("louis_check", None, {"case": "tiny", **row})
    for row in job.measure("louis_check", settings, [windows], run, full) or []:
        job.add("louis_check", None, {"case": "full", **row})


@takes_params
def filter_comparison(job: Job, settings: FilterComparisonSettings, tau: int, seed: int) -> None:
    run = job.calibrated(tau, seed)
    windows = Windows(job.data.test, settings.window).tile(settings.windows)

    def compare(model: Model, stream: int) -> list[Row]:
        sizes, repeats = settings.particles, settings.repeats
        rows = [row for n in sizes for row in compare_filters(model, windows, n, repeats, stream)]
        # The moment filter has no particles, so its row is the same each time.
        return list({(row["filter"], row["particles"]): row for row in rows}.values())

    for row in job.measure("filter_comparison", settings, [windows], run, compare) or []:
        job.add("filter_comparison", run, row)


@takes_params
def gap_sweep(
    job: Job,
    settings: GapSweepSettings,
    training: ITFSettings,
    calibration: CalibrationSettings,
    evidence: EvidenceSettings,
    curvature: CurvatureSettings,
    tau: int,
    seed: int,
) -> None:
    start = job.calibrated(tau, seed)
    linear = _without_gates(job, training, calibration, Run(tau, seed), start.arm)
    for sweep, value, run in [*_variants(start, settings), ("no_gates", None, linear)]:
        for row in _gap_rows(job, evidence, curvature, run):
            job.add("gap_sweep", run, {"sweep": sweep, "value": value, **row})


@takes_params
def control(
    job: Job,
    training: ITFSettings,
    calibration: CalibrationSettings,
    evidence: EvidenceSettings,
    curvature: CurvatureSettings,
    tau: int,
    seeds: list[int],
) -> None:
    alone = {"particles": 1}  # Without gates, one particle is the exact Kalman filter.
    evidence, curvature = evidence.model_copy(update=alone), curvature.model_copy(update=alone)
    for seed in seeds:
        run = _without_gates(job, training, calibration, Run(tau, seed), "no_gates")
        for row in _gap_rows(job, evidence, curvature, run):
            job.add("control", run, row)


def _without_gates(
    job: Job, training: ITFSettings, calibration: CalibrationSettings, run: Run, arm: str
) -> Fitted:
    trained = train(job.data, [run], training.model_copy(update={"gated": 0}), job.work)
    linear = replace(*calibrate(job.data, trained, calibration, job.work), arm=arm)
    for step in (*trained, linear):
        job.credit(linear, step.entry)
    return linear


def _gap_rows(
    job: Job, evidence: EvidenceSettings, curvature: CurvatureSettings, run: Fitted
) -> list[Row]:
    held_out = evidence_rows(job, evidence, [run])[0].get("log_evidence_per_step")
    rows = curvature_rows(job, curvature, [run])[0]
    return [{"log_evidence_per_step": held_out, **row} for row in rows]


def _variants(start: Fitted, settings: GapSweepSettings) -> Iterator[tuple[str, float, Fitted]]:
    if (model := start.model) is None:
        return
    for gate_noise in settings.gate_noises:
        yield "gate_noise", gate_noise, replace(start, model=replace(model, gate_noise=gate_noise))
    is_observed = np.arange(model.n_latent) < model.n_channels
    for factor in settings.q_scales:
        scaled = replace(model, Q=np.where(is_observed, factor * model.Q, model.Q))
        yield "q_scale", factor, replace(start, model=scaled)
