"""Does the gap vanish when gate paths are unambiguous? Sweeps at fixed weights, and no gates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from palrnn.settings.calibration import CalibrationSettings
from palrnn.settings.curvature import CurvatureSettings
from palrnn.settings.evidence import EvidenceSettings
from palrnn.settings.experiments import GapSweepSettings
from palrnn.settings.itf import ITFSettings
from palrnn.stages.calibrate import calibrated
from palrnn.stages.curvature import curvature_rows
from palrnn.stages.evidence import evidence_rows
from palrnn.stages.job import Fitted, Job
from palrnn.stages.train import train


def run(
    job: Job,
    settings: GapSweepSettings,
    training: ITFSettings,
    calibration: CalibrationSettings,
    evidence: EvidenceSettings,
    curvature: CurvatureSettings,
    tau: int,
    seed: int,
) -> None:
    (start,) = job.fitted(arm="calibrated", tau=tau, seed=seed)
    control = ("no_gates", None, _without_gates(job, start, training, calibration))
    for sweep, value, fitted in [*_variants(start, settings), control]:
        held_out = evidence_rows(job, evidence, [fitted])[0].get("log_evidence_per_step")
        point = {"sweep": sweep, "value": value, "log_evidence_per_step": held_out}
        for row in curvature_rows(job, curvature, [fitted])[0]:
            job.add("gap_sweep", fitted, {**point, **row})
    job.write_rows()


def _variants(start: Fitted, settings: GapSweepSettings) -> Iterator[tuple[str, float, Fitted]]:
    if (model := start.model) is None:
        return
    for gate_noise in settings.gate_noises:
        yield "gate_noise", gate_noise, replace(start, model=replace(model, gate_noise=gate_noise))
    is_observed = np.arange(model.n_latent) < model.n_channels
    for factor in settings.q_scales:
        scaled = replace(model, Q=np.where(is_observed, factor * model.Q, model.Q))
        yield "q_scale", factor, replace(start, model=scaled)


def _without_gates(
    job: Job, start: Fitted, training: ITFSettings, calibration: CalibrationSettings
) -> Fitted:
    (trained,) = train(job, training.model_copy(update={"gated": 0}), [(start.tau, start.seed)])
    linear = replace(start, status=job.credit(start, trained)["status"], model=trained.model)
    (entry,) = calibrated(job, calibration, [linear])
    if entry is None:
        return linear
    job.credit(linear, entry)
    return replace(linear, model=entry.model)
