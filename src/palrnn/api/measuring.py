"""How well a model explains data: evidence, curvature and long-run dynamics."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from jaxtyping import Float

from palrnn.api import effort
from palrnn.api.inputs import (
    Data,
    ModelLike,
    as_model,
    checked,
    forcing_interval,
    whole_number,
)
from palrnn.api.matching import paired, read_for
from palrnn.pipeline.cautions import announced
from palrnn.pipeline.evaluation import Evaluation, compared_evidence, evaluation
from palrnn.pipeline.pairing import Pairing
from palrnn.pipeline.scoring import DataEvidence
from palrnn.recordings.rereading import for_model
from palrnn.recordings.windows import Windows
from palrnn.settings.curvature import CurvatureSettings, MatrixSettings
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence import EvidenceSettings
from palrnn.support.arrays import Array
from palrnn.support.devices import device_for
from palrnn.support.errors import InputError

if TYPE_CHECKING:
    from palrnn.geometry.curvature import Curvature

logger = logging.getLogger(__name__)
_MOST_LATENT_FOR_MATRICES = 64
_MOST_HORIZON = 10_000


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
    **reading: Any,
) -> DataEvidence:
    """Estimate the log evidence, log p(data | model), with a particle filter.

    A model from the evidence fit has an extended Kalman filter instead. That draws nothing, so
    `particles`, `repeats` and `seed` have no effect, and the Monte Carlo error is 0.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        window: The number of steps in a window. The default is 200.
        windows: The most windows to score. They never overlap, and by default cover the data.
        particles: The number of particles in a filter. The default follows the problem's size.
        repeats: The number of independent filters on each window, which give the Monte Carlo
            error. The default follows the problem's size.
        seed: The seed of all random draws.
        device: `auto`, `cpu` or `cuda`.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The log evidence in nats per time step, as a density over the data's own units.
    """
    asked = checked(
        EvidenceSettings, window=window, windows=windows, particles=particles, repeats=repeats
    )
    model, device = as_model(model), device_for(device)
    pair = Pairing.of(model, read_for(model, data, **reading), drop_outliers=False)
    tiles = Windows(pair.whole, asked.window).tile(windows)
    settings = effort.evidence_settings(model, tiles.shape[1], len(tiles), particles, repeats)
    result, found = compared_evidence(pair, tiles, settings, seed, device)
    return replace(result, warnings=announced(found))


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
    **reading: Any,
) -> "Curvature":
    """Compare the curvature of the teacher-forcing loss with that of the evidence.

    By Louis' identity the observed information is I_obs = I_path − I_switch. The gap is
    log10(tr I_ITF / tr I_obs), and the missing-information ratio is tr I_switch / tr I_path. All
    are over the weights as stored, so they do not depend on the data's units.

    For a model from the evidence fit, the weights are its U, b and V. Its gates are smooth, so
    I_switch is 0, I_obs is the extended filter's Gauss–Newton matrix, and nothing is sampled.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        window: The number of steps in a window. The default is 200.
        windows: The most windows. The default follows the problem's size, as do the sizes below.
        tau: The forcing interval of the ITF curvature. The default is the model's.
        paths: The number of gate paths sampled in each window.
        particles: The number of particles in the filter behind each path.
        probes: The number of random probes of each path's Hessian.
        seed: The seed of all random draws.
        device: `auto`, `cpu` or `cuda`.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The traces per time step, the gap and the gates' entropy, with Monte Carlo errors.
    """
    from palrnn.geometry.curvature import estimate_curvature

    sizes = {"paths": paths, "particles": particles, "probes": probes}
    asked = checked(CurvatureSettings, window=window, windows=windows, **sizes)
    model, device = as_model(model), device_for(device)
    tau = forcing_interval(model, tau)
    cut = Windows(for_model(read_for(model, data, **reading), model), asked.window)
    model = model.reduced()
    tiles = cut.tile(windows or effort.curvature_windows(model, cut.length))
    settings = effort.curvature_settings(model, cut.length, len(tiles), **sizes)
    logger.info("Curvature at tau = %d with %s", tau, "no sampling" if model.factors else settings)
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
    **reading: Any,
) -> dict[str, Float[Array, "weight weight"]]:
    """Estimate the curvatures as whole matrices, for up to 64 latent units or 4,224 weights.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        window: The number of steps in a window. The default is 200.
        windows: The most windows. The default is 4.
        tau: The forcing interval of the ITF curvature. The default is the model's.
        paths: The number of gate paths sampled in each window. The default is 16.
        particles: The number of particles in the filter behind each path. The default is 16.
        seed: The seed of all random draws.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The matrices `itf_process`, `itf_observation`, `itf_residual`, `path`, `switch` and
            `observed`, over the weights in `Model.theta`. No eigenvalue is clipped.
    """
    from palrnn.geometry.matrices import complete_matrices

    sizes = {"window": window, "windows": windows, "paths": paths, "particles": particles}
    settings, model = checked(MatrixSettings, **sizes), as_model(model)
    if model.theta.size > (most := _MOST_LATENT_FOR_MATRICES * (_MOST_LATENT_FOR_MATRICES + 2)):
        limit = (
            f"{most:,} weights" if model.factors else f"{_MOST_LATENT_FOR_MATRICES} latent units"
        )
        raise InputError(f"whole matrices are limited to {limit}")
    trials, tau = for_model(read_for(model, data, **reading), model), forcing_interval(model, tau)
    return complete_matrices(model.reduced(), trials, tau, settings, seed=seed)


def evaluate(
    model: ModelLike,
    data: Data,
    *,
    dt: float | None = None,
    steps: int | None = None,
    starts: int | None = None,
    exponents: int | None = None,
    burn_in: int | None = None,
    estimator: str | None = None,
    bins: int | None = None,
    smoothing: float | None = None,
    horizon: int | None = None,
    seed: int = 0,
    **reading: Any,
) -> Evaluation:
    """Compare a model's long free runs with a recording, and estimate its Lyapunov exponents.

    D_stsp and D_H compare noisy runs with the data, and their floors compare one half of the data
    with the other. The exponents and the status are those of the noise-free model. `noise_free`
    and `noisy` score each of the two under its own name.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        dt: The time between rows, which must be the model's if it has one. Exponents are per
            unit of the model's time, or else of the data's, or else per step.
        steps: The number of steps in a run. The default is 50,000.
        starts: The number of runs, each from its own start. The default is 4.
        exponents: How many leading exponents to estimate. The default is one for each channel,
            from 3 to 20.
        burn_in: The number of steps dropped at the start of a run. The default is 1,000.
        estimator: `grid` or `mixture`, for D_stsp. The default takes the grid if the data fill it.
        bins: The number of bins on each axis of that grid. The default is 30.
        smoothing: The smoothing of the spectra for D_H, in cycles per step. The default is
            20 / min(length, 50,000).
        horizon: The number of steps ahead for the prediction error. The default is 20, or 1 if the
            data look like a map's.
        seed: The seed of all random draws.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The scores beside their floors and baselines, the exponents, and the model's status.
    """
    sizes = {"steps": steps, "starts": starts, "exponents": exponents, "burn_in": burn_in}
    settings = checked(
        DynamicsSettings, **sizes, estimator=estimator, bins=bins, smoothing=smoothing
    )
    model = as_model(model)
    series = read_for(model, data, dt=dt, **reading)
    horizon = None if horizon is None else whole_number("horizon", horizon, most=_MOST_HORIZON)
    pair = paired(model, series)
    result, found = evaluation(pair, settings, horizon, seed)
    return replace(result, warnings=announced(found))
