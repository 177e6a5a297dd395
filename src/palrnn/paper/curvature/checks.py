"""Does Louis' identity match a direct Hessian? Each row holds vᵀ I_obs v for one direction v."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import logsumexp

from palrnn.model.model import Model
from palrnn.paper.curvature.louis import louis_matrices
from palrnn.paper.curvature.paths import Paths, draw_paths, weighted_covariance, weighted_paths
from palrnn.paper.evidence import moment_evidence
from palrnn.paper.filters import compiled
from palrnn.paper.filters.batch import Batch
from palrnn.paper.filters.sampling import sample_exactly, sample_states
from palrnn.support.arrays import Array, ByWeight, Values, WindowStack, WindowStates
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed, generator

Rows = list[dict[str, Any]]
_STEP = 1e-4
ByDirection = Float[Array, " direction"]


def louis_check(
    model: Model,
    windows: WindowStack,
    *,
    particles: Sequence[int],
    paths: Sequence[int],
    repeats: int,
    directions: int,
    seed: int,
    exact: bool = False,
) -> Rows:
    """Both Monte Carlo estimators, beside the Hessian of the exact or moment filter's evidence."""

    def evidence(theta: ByWeight) -> float:
        moved = model.with_theta(theta)
        return exact_evidence(moved, windows[0]) if exact else moment_evidence(moved, windows)

    basis = generator("directions", seed).standard_normal((len(model.theta), directions))
    basis /= np.linalg.norm(basis, axis=0)
    sides = [[evidence(model.theta + step * v) for v in basis.T] for step in (_STEP, -_STEP)]
    direct = (2 * evidence(model.theta) - np.sum(sides, axis=0)) / _STEP**2
    rows = _rows("exact_hessian" if exact else "moment_hessian", 0, 0, 0, direct)
    batch = Batch.over(model, windows)
    runs = list(itertools.product(particles, paths, range(repeats)))
    with progress("Checking Louis' identity", len(runs)) as advance:
        for run in runs:
            streams = [derive_seed("check", seed, *run, w) for w in range(len(windows))]
            drawn = draw_paths(batch, run[1], run[0], streams)
            path, switch = louis_matrices(drawn, basis)
            rows += _rows("louis", *run, np.diag(path - switch))
            rng = generator("states", seed, *run)
            states = sample_states(model, drawn.batch.windows, drawn.gates, rng)
            rows += _rows("sampled_states", *run, _from_states(model, drawn, states, basis))
            if exact:
                streams = rng.integers(2**63, size=len(drawn.gates)).tolist()
                found, states = sample_exactly(model, drawn.batch.windows, run[0], streams, rng)
                drawn = weighted_paths(drawn.batch, found, run[1])
                rows += _rows("exact_states", *run, _from_states(model, drawn, states, basis))
            advance(1)
    return rows


def exact_check(*, particles: Sequence[int], paths: Sequence[int], repeats: int, seed: int) -> Rows:
    """The same on a model so small that the evidence is a sum over all 1,024 gate paths."""
    effort: dict[str, Any] = {"particles": particles, "paths": paths, "repeats": repeats}
    return louis_check(*_small_problem(), **effort, directions=4, seed=seed, exact=True)


def all_paths(length: int, gated: int) -> Bool[Array, "path transition gate"]:
    bits = list(itertools.product([False, True], repeat=(length - 1) * gated))
    return np.array(bits, bool).reshape(len(bits), length - 1, gated)


def exact_evidence(model: Model, window: Values) -> float:
    """Log evidence per step, by enumeration."""
    gates = all_paths(len(window), model.n_gated)
    joint = compiled.likelihood(Batch.over(model, window[None]).repeat(len(gates)), gates)
    return float(logsumexp(joint)) / len(window)


def _small_problem() -> tuple[Model, WindowStack]:
    rng = generator("small problem")
    model = Model(
        A=rng.uniform(0.4, 0.7, 3),
        W=rng.normal(0, 0.25, (3, 3)),
        h=np.zeros(3),
        B=np.zeros((1, 3)),
        n_gated=2,
        Q=np.full(3, 0.04),
        R=np.full(1, 0.04),
        gate_noise=0.2,
        init_mean=np.zeros(3),
        init_cov=0.5 * np.eye(3),
        data_mean=np.zeros(1),
        data_scale=np.ones(1),
    )
    return model, rng.normal(0, 0.2, (1, 6, 1)).cumsum(axis=1)


def _from_states(
    model: Model, paths: Paths, states: WindowStates, basis: Float[Array, "weight direction"]
) -> ByDirection:
    """Louis' identity with the states missing too: a small difference of two large numbers."""
    residuals = states[:, 1:] - model.step(states[:, :-1], paths.gates)
    values = []
    for direction in basis.T:
        # The transition mean is linear in θ, so its derivative is the mean under the direction.
        slope = model.with_theta(direction).step(states[:, :-1], paths.gates)
        curvatures = np.sum(slope**2 / model.Q, axis=(1, 2))
        scores = np.sum(slope * residuals / model.Q, axis=(1, 2)).reshape(*paths.weights.shape, 1)
        missing = sum(c.item() for c in map(weighted_covariance, scores, paths.weights))
        values.append(paths.weights.ravel() @ curvatures - missing)
    return np.array(values) / (len(paths.weights) * paths.batch.length)


def _rows(estimator: str, particles: int, paths: int, repeat: int, values: ByDirection) -> Rows:
    run = {"estimator": estimator, "particles": particles, "paths": paths, "repeat": repeat}
    return [{**run, "direction": i, "value": float(value)} for i, value in enumerate(values)]
