"""Fine-tuning by particle SAEM: sample gates and states, solve the M-step, blend."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from palrnn.data.windows import Windows
from palrnn.inference.batch import Batch
from palrnn.inference.compiled import CompiledEngine
from palrnn.inference.evidence import moment_evidence
from palrnn.inference.smoothing import activations, sample_states, transition_means
from palrnn.models.model import Model
from palrnn.settings.saem import SAEMSettings
from palrnn.support.arrays import Array, Trials
from palrnn.support.checkpoint import Checkpoint
from palrnn.support.errors import InputError
from palrnn.support.progress import progress
from palrnn.support.seeds import generator
from palrnn.training.result import Finetuned, finetuning_key

logger = logging.getLogger(__name__)


def saem(
    model: Model,
    train: Trials,
    validation: Trials,
    settings: SAEMSettings,
    *,
    blocks: str,
    seed: int,
    checkpoints: Path | None = None,
) -> Finetuned:
    """`calib` updates Q and R, and `full` also A, W and h. The last iterate is returned.

    If the filter overflows, the status is `diverged` and the model is the last finite one.
    """
    if blocks not in ("calib", "full"):
        raise InputError(f"blocks must be calib or full, not {blocks!r}")
    source = Windows(train, settings.window)
    held_out = Windows(validation, settings.window).tile(settings.validation_windows)
    key = finetuning_key(__name__, model, [*train, *validation], settings, seed, blocks)
    checkpoint, status = Checkpoint(checkpoints, key), "tuned"
    evidence = [moment_evidence(model, held_out)]
    if saved := checkpoint.load():
        model = replace(model.with_theta(saved["theta"]), Q=saved["Q"], R=saved["R"])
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
            evidence.append(moment_evidence(model, held_out))
            keep({"theta": model.theta, "Q": model.Q, "R": model.R, "evidence": np.array(evidence)})
            advance(1)
    trace = [{"step": step, "validation_evidence": value} for step, value in enumerate(evidence)]
    return Finetuned(model, status, trace)


def _iterate(
    model: Model, windows: Array, full: bool, settings: SAEMSettings, rng: np.random.Generator
) -> Model:
    streams = rng.integers(2**63, size=len(windows)).tolist()
    paths = CompiledEngine().filter(Batch.over(model, windows), settings.particles, streams).path
    states = sample_states(model, windows, paths, rng)
    solved = solve_weights(model, states, paths, settings.ridge) if full else model
    Q = np.mean((states[:, 1:] - transition_means(solved, states, paths)) ** 2, axis=(0, 1))
    errors = np.ma.masked_array(windows - states[..., : model.n_channels], np.isnan(windows))
    R = np.mean(errors.reshape(-1, model.n_channels) ** 2, axis=0).filled(model.R)

    def blend(old: Array, new: Array) -> Array:
        return old + settings.blend * (new - old)

    return replace(
        model.with_theta(blend(model.theta, solved.theta)),
        Q=np.maximum(blend(model.Q, Q), settings.floor),
        R=np.maximum(blend(model.R, R), settings.floor),
    )


def solve_weights(model: Model, states: Array, paths: Array, ridge: float) -> Model:
    """Regress each z[t+1, i] on (z[t, i], φ(z[t]), 1), with a ridge centred on the current weights.

    The centring keeps what the data cannot tell apart: A_i against W_ii on a linear unit, and the
    column of a gate that never opens.
    """
    M = model.n_latent
    residuals = (states[:, 1:] - transition_means(model, states, paths)).reshape(-1, M)
    shared = activations(model, states, paths).reshape(-1, M)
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
