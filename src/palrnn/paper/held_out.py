"""Scores on held-out data, by which models are compared and chosen."""

import logging
import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.analysis.scores import Dynamics, score_against_data
from palrnn.data.for_model import components_of
from palrnn.data.windows import Windows
from palrnn.model.model import Model
from palrnn.paper.budget import affordable_runs
from palrnn.paper.evidence import estimate_evidence, log_scales
from palrnn.settings.evidence import EvidenceSettings
from palrnn.support.arrays import Array, Trials, WindowStack
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataEvidence:
    """The log evidence of a recording, as a density over the data's own units.

    Attributes:
        log_evidence_per_step: The mean over windows, in nats per time step.
        standard_error: Its Monte Carlo error on these windows.
        window_standard_error: Its error from having only these windows, or NaN for a single one.
        window: The number of steps in a window.
        windows: The number of windows.
        particles: The number of particles in a filter: 0 for a model from the evidence fit, whose
            extended Kalman filter draws nothing.
        repeats: The number of independent filters on each window.
        values: The number of values that were scored. Only with as many are two results comparable.
        linear_evidence_per_step: The same for an autoregression that was fitted to the other half
            of the data. It is NaN if the data are too few, or have more than 64 channels.
        warnings: What is wrong, and what to try.
    """

    log_evidence_per_step: float
    standard_error: float
    window_standard_error: float
    window: int
    windows: int
    particles: int
    repeats: int
    values: int = 0
    linear_evidence_per_step: float = math.nan
    warnings: tuple[str, ...] = ()


def as_components(model: Model, tiles: WindowStack) -> tuple[WindowStack, Float[Array, " window"]]:
    """Tiles for `model.reduced()`, and what their log evidence per step has over the data's."""
    shifts = log_scales(model, tiles).mean(axis=1)
    if not (components := components_of(model)):
        return tiles, shifts
    values, inputs = np.split(tiles, [model.n_channels], axis=-1)
    shifts -= components.rest_evidence(values).mean(axis=1)
    return np.dstack([components.project(values), inputs]), shifts


def evidence_in_data_units(
    model: Model, tiles: WindowStack, settings: EvidenceSettings, seed: int, device: str
) -> DataEvidence:
    """`tiles` hold the model's standardised channels, not their components, and its inputs."""
    return evidence_by_window(model, tiles, settings, seed, device)[0]


def evidence_by_window(
    model: Model, tiles: WindowStack, settings: EvidenceSettings, seed: int, device: str
) -> tuple[DataEvidence, Float[Array, " window"]]:
    values = int(np.isfinite(tiles[..., : model.n_channels]).sum())
    model, (tiles, shifts) = model.reduced(), as_components(model, tiles)
    (found,) = estimate_evidence([model], list(tiles), settings, seeds=[seed], device=device)
    per_window = np.asarray(found.per_window) - shifts
    spread = per_window.std(ddof=1) / np.sqrt(len(tiles)) if len(tiles) > 1 else np.nan
    summary = DataEvidence(
        log_evidence_per_step=float(found.log_evidence_per_step - shifts.mean()),
        standard_error=float(found.standard_error),
        window_standard_error=float(spread),
        window=tiles.shape[1],
        windows=len(tiles),
        particles=0 if model.factors else settings.particles,
        repeats=1 if model.factors else settings.repeats,
        values=values,
    )
    return summary, per_window


def held_out_evidence(model: Model, trials: Trials, seed: int, device: str) -> DataEvidence:
    """With the study's settings, so that models are compared on the same windows."""
    usual = EvidenceSettings()
    tiles = Windows(trials, usual.window).tile(usual.windows)
    settings = usual.model_copy(update={"window": tiles.shape[1]})
    return evidence_in_data_units(model, tiles, settings, seed, device)


def held_out_dynamics(model: Model, trials: Trials, dt: float | None, seed: int) -> Dynamics | None:
    """The scores of `evaluate`, or None where the held-out part is too short to have any."""
    try:
        return score_against_data(model, trials, affordable_runs(model, trials), dt=dt, seed=seed)
    except InputError as error:
        logger.warning("No scores of the dynamics on the validation part: %s", error)
        return None
