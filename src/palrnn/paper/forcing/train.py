"""Training almost-linear RNNs by identity teacher forcing (ITF)."""

import importlib
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from types import ModuleType

import numpy as np
from jaxtyping import Float

from palrnn.data.windows import Windows
from palrnn.model.equations import split_theta
from palrnn.model.model import Model
from palrnn.paper.forcing import numba_backend
from palrnn.paper.forcing.optimisers import Optimiser, RAdam, optimiser_for
from palrnn.paper.forcing.rollout import with_baseline_noise
from palrnn.paper.forcing.state import Losses, Problem, State, initial_weights
from palrnn.settings.itf import ITFSettings
from palrnn.support.arrays import Array, ByWeight, Trials
from palrnn.support.checkpoint import NO_CHECKPOINTS, Checkpoint, Checkpoints
from palrnn.support.errors import InputError
from palrnn.support.hashing import value_hash
from palrnn.support.progress import progress
from palrnn.support.seeds import generator

logger = logging.getLogger(__name__)
# Updates in one call of a back end: fewer for big models, so that checkpoints stay frequent.
_MOST_UPDATES_AT_ONCE = 500
_MOST_PRODUCTS_AT_ONCE = 2e9
_MOST_STORED_STATES = 2**28


@dataclass(frozen=True)
class Run:
    tau: int
    seed: int


@dataclass(frozen=True)
class Trained:
    """`model` has the last weights and the baseline noise, or is None if the run diverged.

    `loss_curve` holds the mean loss of each stretch of updates, and `loss` is its last entry.
    """

    model: Model | None
    status: str
    loss: float
    loss_curve: Float[Array, " stretch"]
    backend: str


def train_itf(
    trials: Trials,
    runs: Sequence[Run],
    settings: ITFSettings,
    *,
    device: str = "cpu",
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    inputs: int = 0,
) -> list[Trained]:
    """Train one model for each run. A run's result does not depend on the other runs.

    The last `inputs` columns of the trials are inputs.
    """
    return train_each([trials] * len(runs), runs, settings, device, checkpoints, inputs)


def train_each(
    datasets: Sequence[Trials],
    runs: Sequence[Run],
    settings: ITFSettings,
    device: str = "cpu",
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    inputs: int = 0,
) -> list[Trained]:
    """As `train_itf`, with data for each run. A back end gets them end to end, as one array."""
    distinct = {id(trials): trials for trials in datasets}
    windows = {place: Windows(trials, settings.steps + 1) for place, trials in distinct.items()}
    if len({(own.length, own.values.shape[1]) for own in windows.values()}) > 1:
        raise InputError("runs that train together need windows of the same shape")
    ends = np.cumsum([0, *(len(own.values) for own in windows.values())])
    firsts = {
        place: own.starts + end for (place, own), end in zip(windows.items(), ends, strict=False)
    }
    places = list(map(id, datasets))
    problem = _problem(settings, windows[places[0]], runs, inputs)
    optimiser = optimiser_for(settings)
    name, backend = _backend(problem, optimiser, device)
    data = np.concatenate([own.values for own in windows.values()], dtype=np.float32)
    taus = np.array([run.tau for run in runs])
    is_fused = isinstance(optimiser, RAdam) and hasattr(backend, "radam")
    gradients = None if is_fused else backend.gradients(data, taus, problem)

    def stem(revision: str) -> str:
        identity = ([asdict(run) for run in runs], settings.model_dump(), revision, name)
        return "itf-" + value_hash(data, np.concatenate(list(firsts.values())), identity)

    checkpoint = checkpoints.open("training", stem)
    state, curves = _starting_point(checkpoint, problem, optimiser, runs)
    stretch = _stretch(problem)
    done = curves.shape[1] * stretch
    with checkpoint.keeping() as keep, progress("Training", settings.updates, done) as advance:
        for first in range(done, settings.updates, stretch):
            stop = min(first + stretch, settings.updates)
            shape = (stop - first, problem.batch)
            starts = np.stack(
                [
                    generator("windows", run.seed, first).choice(firsts[place], shape)
                    for run, place in zip(runs, places, strict=True)
                ]
            )
            if gradients:
                state, losses = optimiser.advance(state, gradients, starts, first)
            else:
                schedule = RAdam(settings).schedule(first, stop)
                state, losses = backend.radam(state, data, starts, taus, schedule, problem)
            curves = np.column_stack([curves, _mean_losses(losses)])
            keep({**state, "curves": curves})
            advance(stop - first)
        models = [
            _model(weights, run, settings, windows[place], inputs)
            if np.isfinite(curve[-1])
            else None
            for weights, run, place, curve in zip(
                state["weights"], runs, places, curves, strict=True
            )
        ]
    return [
        Trained(model, "trained" if model else "diverged", float(curve[-1]), curve, name)
        for model, curve in zip(models, curves, strict=True)
    ]


def _problem(settings: ITFSettings, windows: Windows, runs: Sequence[Run], inputs: int) -> Problem:
    channels = windows.values.shape[1] - inputs
    if channels > settings.latent:
        raise InputError(
            f"the data have {channels} channels, but the model only {settings.latent} latent "
            f"units: latent must be at least {channels}"
        )
    if any(run.tau < 1 for run in runs):
        raise InputError("the forcing interval tau must be at least 1")
    if settings.batch * windows.length * settings.latent > _MOST_STORED_STATES:
        raise InputError(f"batch × steps × latent must not exceed {_MOST_STORED_STATES:,}")
    sizes = settings.latent + inputs, settings.gated, channels, settings.batch, windows.length - 1
    return Problem(*sizes, settings.clip, settings.share, inputs)


def _backend(problem: Problem, optimiser: Optimiser, device: str) -> tuple[str, ModuleType]:
    if device != "cpu" and problem.inputs:
        logger.warning("Only the CPU trains with inputs")
    if device == "cpu" or problem.inputs:
        return "numba", numba_backend
    try:
        fused = importlib.import_module("palrnn.paper.forcing.triton_backend")
    except ImportError:
        logger.warning("Triton is not installed: training with batched PyTorch")
    else:
        if fused.fits(problem) and isinstance(optimiser, RAdam) and fused.compiles(problem):
            return "triton", fused
        logger.warning("The Triton kernel cannot do this training: using batched PyTorch")
    return "torch", importlib.import_module("palrnn.paper.forcing.torch_backend")


def _stretch(problem: Problem) -> int:
    products = problem.batch * problem.steps * problem.latent**2
    return int(np.clip(_MOST_PRODUCTS_AT_ONCE // products, 1, _MOST_UPDATES_AT_ONCE))


def _starting_point(
    checkpoint: Checkpoint, problem: Problem, optimiser: Optimiser, runs: Sequence[Run]
) -> tuple[State, Float[Array, "model stretch"]]:
    if saved := checkpoint.saved:
        return {key: value for key, value in saved.items() if key != "curves"}, saved["curves"]
    weights = np.stack(
        [initial_weights(problem.latent, problem.channels, generator("init", r.seed)) for r in runs]
    )
    return optimiser.start(weights), np.empty((len(runs), 0))


def _mean_losses(losses: Losses) -> Float[Array, " model"]:
    """The mean over updates that were taken, or NaN if most were skipped."""
    taken = np.isfinite(losses)
    means = np.where(taken, losses, 0).sum(axis=1, dtype=float) / np.maximum(taken.sum(axis=1), 1)
    return np.where(taken.mean(axis=1) >= 0.5, means, np.nan)


def _model(
    weights: ByWeight, run: Run, settings: ITFSettings, windows: Windows, K: int
) -> Model | None:
    M, N = settings.latent, windows.values.shape[1] - K
    A, W, h = split_theta(weights, K + M)
    try:
        noiseless = Model(
            A=A[K:],
            W=W[K:, K:],
            h=h[K:],
            B=weights[-N * (K + M) :].reshape(N, K + M)[:, K:],
            C=W[K:, :K] if K else None,
            n_gated=settings.gated,
            gate_noise=settings.gate_noise,
            Q=np.ones(M),
            R=np.ones(N),
            init_mean=np.zeros(M),
            init_cov=np.eye(M),
            data_mean=np.zeros(N),
            data_scale=np.ones(N),
            meta={"tau": run.tau, "seed": run.seed, "training": settings.model_dump()},
        )
        tiles = list(windows.tile(512))
        return with_baseline_noise(noiseless, tiles, run.tau, windows.length, settings.share)
    except InputError as overflow:
        logger.warning("The run with tau %d and seed %d diverged: %s", run.tau, run.seed, overflow)
        return None
