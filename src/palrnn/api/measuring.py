"""How well a model explains data: evidence, curvature and long-run dynamics."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from palrnn.api import effort
from palrnn.api.inputs import (
    Data,
    ModelLike,
    as_model,
    checked,
    forcing_interval,
    model_trials,
    read,
    time_step,
)
from palrnn.data.windows import Windows
from palrnn.dynamics.scores import Dynamics, score_against_data
from palrnn.inference.evidence import estimate_evidence, log_scales
from palrnn.models.model import Model
from palrnn.settings.curvature import CurvatureSettings, MatrixSettings
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence import EvidenceSettings
from palrnn.support.arrays import Array, Trials
from palrnn.support.devices import resolve_device
from palrnn.support.errors import InputError

if TYPE_CHECKING:
    from palrnn.geometry.curvature import Curvature

logger = logging.getLogger(__name__)
_MOST_LATENT_FOR_MATRICES = 64


@dataclass(frozen=True)
class DataEvidence:
    """Log evidence in nats a step, as a density over the data's own units.

    `standard_error` is the Monte Carlo error, and `window_standard_error` is over windows.
    """

    log_evidence_per_step: float
    standard_error: float
    window_standard_error: float
    window: int
    windows: int
    particles: int
    repeats: int


def evidence(
    model: ModelLike,
    data: Data,
    *,
    window: int | None = None,
    windows: int | None = None,
    particles: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> DataEvidence:
    """The particle filter's log evidence on windows that do not overlap: all, by default."""
    asked = checked(
        EvidenceSettings, window=window, windows=windows, particles=particles, repeats=repeats
    )
    model, device = as_model(model), resolve_device(device)
    tiles = Windows(model_trials(model, data), asked.window).tile(windows)
    settings = effort.evidence_settings(model, tiles.shape[1], len(tiles), particles, repeats)
    return evidence_in_data_units(model, tiles, settings, seed, device)


def evidence_in_data_units(
    model: Model, tiles: Array, settings: EvidenceSettings, seed: int, device: str
) -> DataEvidence:
    (found,) = estimate_evidence([model], list(tiles), settings, seeds=[seed], device=device)
    shifts = log_scales(model, tiles).mean(axis=1)
    per_window = np.asarray(found.per_window) - shifts
    spread = per_window.std(ddof=1) / np.sqrt(len(tiles)) if len(tiles) > 1 else np.nan
    return DataEvidence(
        log_evidence_per_step=float(found.log_evidence_per_step - shifts.mean()),
        standard_error=float(found.standard_error),
        window_standard_error=float(spread),
        window=tiles.shape[1],
        windows=len(tiles),
        particles=settings.particles,
        repeats=settings.repeats,
    )


def held_out_evidence(model: Model, trials: Trials, seed: int, device: str) -> DataEvidence:
    """With the study's settings, so that models are compared on the same windows."""
    usual = EvidenceSettings()
    tiles = Windows(trials, usual.window).tile(usual.windows)
    settings = usual.model_copy(update={"window": tiles.shape[1]})
    return evidence_in_data_units(model, tiles, settings, seed, device)


def curvature(
    model: ModelLike,
    data: Data,
    *,
    window: int | None = None,
    windows: int | None = None,
    tau: int | None = None,
    paths: int | None = None,
    particles: int | None = None,
    probes: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> "Curvature":
    """Traces of the ITF curvature and of Louis' identity, their gap, MIR and gate entropy.

    They are over the weights as stored, so they do not depend on the data's units.
    """
    from palrnn.geometry.curvature import estimate_curvature

    sizes = {"paths": paths, "particles": particles, "probes": probes}
    asked = checked(CurvatureSettings, window=window, windows=windows, **sizes)
    model, device = as_model(model), resolve_device(device)
    tau = forcing_interval(model, tau)
    cut = Windows(model_trials(model, data), asked.window)
    tiles = cut.tile(windows or effort.curvature_windows(model, cut.length))
    settings = effort.curvature_settings(model, cut.length, len(tiles), **sizes)
    logger.info("Curvature at tau = %d with %s", tau, settings)
    return estimate_curvature([model], list(tiles), [tau], settings, seeds=[seed], device=device)[0]


def curvature_matrices(
    model: ModelLike,
    data: Data,
    *,
    window: int | None = None,
    windows: int | None = None,
    tau: int | None = None,
    paths: int | None = None,
    particles: int | None = None,
    seed: int = 0,
) -> dict[str, Array]:
    """The curvatures as whole matrices over (A, W row by row, h), with nothing clipped.

    The keys are `itf_process`, `itf_observation`, `itf_residual`, `path`, `switch` and `observed`.
    """
    from palrnn.geometry.matrices import complete_matrices

    sizes = {"window": window, "windows": windows, "paths": paths, "particles": particles}
    settings, model = checked(MatrixSettings, **sizes), as_model(model)
    if model.n_latent > _MOST_LATENT_FOR_MATRICES:
        raise InputError(f"whole matrices are limited to {_MOST_LATENT_FOR_MATRICES} latent units")
    trials, tau = model_trials(model, data), forcing_interval(model, tau)
    return complete_matrices(model, trials, tau, settings, seed=seed)


def evaluate(
    model: ModelLike,
    data: Data,
    *,
    dt: float | None = None,
    steps: int | None = None,
    starts: int | None = None,
    exponents: int | None = None,
    seed: int = 0,
) -> Dynamics:
    """D_stsp and D_H of stochastic rollouts beside their floors; the core's exponents and status.

    Exponents are per unit time if `dt`, the data or the model gives a time step, else per step.
    """
    settings = checked(DynamicsSettings, steps=steps, starts=starts, exponents=exponents)
    model, series = as_model(model), read(data, dt=dt)
    dt = time_step(model, series)
    trials = model_trials(model, series, drop_outliers=True)
    return score_against_data(model, trials, settings, dt=dt, seed=seed)


def held_out_dynamics(model: Model, trials: Trials, dt: float | None, seed: int) -> Dynamics | None:
    """The scores of `evaluate`, or None where the held-out part is too short to have any."""
    try:
        return score_against_data(model, trials, DynamicsSettings(), dt=dt, seed=seed)
    except InputError as error:
        logger.warning("No scores of the dynamics on the validation part: %s", error)
        return None
