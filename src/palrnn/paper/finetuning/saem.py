"""Fine-tuning by particle SAEM: sample gates and states, solve the M-step, blend.

From the baseline noise, a blend of 1 with a ridge of 1e-5 gave the most validation evidence of six
pairs. From a calibrated model, 0.15 was the best of three blends, since larger ones lose evidence
to the noise of the M-steps.
"""

import logging
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from palrnn.data.windows import Windows
from palrnn.model.model import Model
from palrnn.paper.evidence import moment_evidence
from palrnn.paper.filters import compiled
from palrnn.paper.filters.batch import Batch
from palrnn.paper.filters.sampling import sample_exactly, sample_states
from palrnn.paper.finetuning.result import Finetuned, finetuning_stem
from palrnn.settings.finetuning import SAEMSettings
from palrnn.support.arrays import Array, GatePaths, Trials, WindowStack, WindowStates
from palrnn.support.checkpoint import NO_CHECKPOINTS, Checkpoints
from palrnn.support.errors import InputError
from palrnn.support.progress import progress
from palrnn.support.seeds import generator

logger = logging.getLogger(__name__)
Packed = Float[Array, " weight+latent+channel"]


def saem(
    model: Model,
    train: Trials,
    validation: Trials,
    settings: SAEMSettings,
    *,
    blocks: str,
    seed: int,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> Finetuned:
    """`calib` updates Q and R, and `full` also A, W and h.

    Each M-step sees only a few windows, so the result is the mean of the last iterates. If the
    filter overflows, the status is `diverged` and the model is the last finite result.
    """
    if blocks not in ("calib", "full"):
        raise InputError(f"blocks must be calib or full, not {blocks!r}")
    source = Windows(train, settings.window)
    held_out = Windows(validation, settings.window).tile(settings.validation_windows)
    stem = finetuning_stem(model, [*train, *validation], settings, seed, blocks)
    checkpoint, status = checkpoints.open("saem", stem), "tuned"
    evidence, mean = [moment_evidence(model, held_out)], model
    if saved := checkpoint.saved:
        model, mean = _from_vector(model, saved["model"]), _from_vector(model, saved["mean"])
        evidence = saved["evidence"].tolist()
    done = len(evidence) - 1
    with checkpoint.keeping() as keep, progress("SAEM", settings.iterations, done) as advance:
        for iteration in range(done, settings.iterations):
            rng = generator("saem", seed, iteration)
            windows = source.draw(settings.windows, rng)
            try:
                model = _iterate(model, windows, blocks == "full", settings, rng)
            except (InputError, np.linalg.LinAlgError) as error:
                logger.warning("SAEM diverged in iteration %d: %s", iteration + 1, error)
                status = "diverged"
                break
            averaged = iteration + 1 - round((1 - settings.averaged) * settings.iterations)
            mean = _blend(mean, model, 1 / averaged) if averaged > 1 else model
            evidence.append(moment_evidence(mean, held_out))
            keep({"model": _vector(model), "mean": _vector(mean), "evidence": np.array(evidence)})
            advance(1)
    trace = [{"step": step, "validation_evidence": value} for step, value in enumerate(evidence)]
    return Finetuned(mean, status, trace, settings.model_dump())


def _iterate(
    model: Model, windows: WindowStack, full: bool, settings: SAEMSettings, rng: np.random.Generator
) -> Model:
    streams = rng.integers(2**63, size=len(windows)).tolist()
    if settings.smoother == "exact":
        filtered, states = sample_exactly(model, windows, settings.particles, streams, rng)
    else:
        filtered = compiled.particle_filter(Batch.over(model, windows), settings.particles, streams)
        states = sample_states(model, windows, filtered.path, rng)
    paths = filtered.path
    windows, inputs = windows[..., : model.n_channels], windows[:, :-1, model.n_channels :]
    solved = solve_weights(model, states, paths, settings.ridge, inputs) if full else model
    Q = np.mean((states[:, 1:] - solved.step(states[:, :-1], paths, inputs)) ** 2, axis=(0, 1))
    errors = np.ma.masked_array(windows - model.observe(states), np.isnan(windows))
    R = np.mean(errors.reshape(-1, model.n_channels) ** 2, axis=0).filled(model.R)
    Q, R = np.maximum(Q, settings.floor), np.maximum(R, settings.floor)
    return _blend(model, replace(solved, Q=Q, R=R), settings.blend)


def _blend(old: Model, new: Model, share: float) -> Model:
    return _from_vector(old, _vector(old) + share * (_vector(new) - _vector(old)))


def _vector(model: Model) -> Packed:
    return np.concatenate([model.theta, model.Q, model.R])


def _from_vector(model: Model, vector: Packed) -> Model:
    theta, Q, R = np.split(vector, np.cumsum([len(model.theta), model.n_latent]))
    return replace(model.with_theta(theta), Q=Q, R=R)


def solve_weights(
    model: Model,
    states: WindowStates,
    paths: GatePaths,
    ridge: float,
    inputs: WindowStack | None = None,
) -> Model:
    """Regress each z[t+1, i] on (z[t, i], φ(z[t]), 1), with a ridge centred on the current weights.

    The centring keeps what the data cannot tell apart: A_i against W_ii on a linear unit, and the
    column of a gate that never opens.
    """
    M = model.n_latent
    residuals = (states[:, 1:] - model.step(states[:, :-1], paths, inputs)).reshape(-1, M)
    shared = model.activation(states[:, :-1], paths).reshape(-1, M)
    regressors = np.hstack([states[:, :-1].reshape(-1, M), shared, np.ones((len(shared), 1))])
    gram, cross = regressors.T @ regressors / len(shared), regressors.T @ residuals / len(shared)
    change = np.empty((M, M + 2))
    for i in range(M):
        used = np.r_[i, M : 2 * M + 1]
        change[i] = np.linalg.solve(
            gram[np.ix_(used, used)] + ridge * np.eye(M + 2), cross[used, i]
        )
    return replace(
        model, A=model.A + change[:, 0], W=model.W + change[:, 1:-1], h=model.h + change[:, -1]
    )
