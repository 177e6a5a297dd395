"""Louis' identity with the gates as the missing data: I_obs = E[−∇²ℓ_c] − Cov[∇ℓ_c].

ℓ_c = log p(x, c) has the states integrated out, and expectations are under p(c | x). Everything is
divided by the window's length. Second derivatives are differences of exact values or gradients.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Shaped
from scipy.special import entr

from palrnn.paper.curvature.paths import Paths, weighted_covariance
from palrnn.paper.filters import compiled
from palrnn.support.arrays import Array, ByJob
from palrnn.support.progress import progress
from palrnn.support.seeds import generator

_PROBE_STEP = 1e-5
_GRADIENT_STEP = 1e-7
ByPath = Float[Array, " path"]
Basis = Float[Array, "weight direction"]
Projected = Float[Array, "*weighting direction direction"]


@dataclass(frozen=True)
class WindowTraces:
    """(tr I_path, tr I_switch, gate entropy) on one window, and their Monte Carlo covariance."""

    values: Float[Array, "3"]
    covariance: Float[Array, "3 3"]
    effective_paths: float


def louis_traces(paths: Paths, probes: int, seeds: Sequence[int]) -> list[WindowTraces]:
    score, length = compiled.score(paths.batch, paths.gates), paths.batch.length
    curvatures = _probed_traces(paths, score.value, probes, seeds) / length
    by_window = (
        np.split(x, len(seeds)) for x in (curvatures, score.theta / length**0.5, paths.gates)
    )
    return [_window_traces(*parts) for parts in zip(paths.weights, *by_window, strict=True)]


def _probed_traces(paths: Paths, values: ByJob, probes: int, seeds: Sequence[int]) -> ByJob:
    """tr(−∇²ℓ_c) for each path: by ±1 probes, or exactly if there are as many as weights."""
    theta = paths.batch.theta
    shape, D = (paths.weights.shape[1], theta.shape[1]), theta.shape[1]
    rngs = [generator("probes", seed) for seed in seeds]
    total = np.zeros(len(theta))
    for probe in range(min(probes, D)):
        if probes >= D:
            direction = np.sqrt(D) * (np.arange(D) == probe)
        else:
            direction = np.concatenate([rng.choice([-1.0, 1.0], shape) for rng in rngs])
        for step in (_PROBE_STEP, -_PROBE_STEP):
            moved = replace(paths.batch, theta=theta + step * direction)
            total += values - compiled.likelihood(moved, paths.gates)
    return total / (min(probes, D) * _PROBE_STEP**2)


def _window_traces(
    weights: ByPath,
    curvatures: ByPath,
    scores: Float[Array, "path weight"],
    gates: Bool[Array, "path transition gate"],
) -> WindowTraces:
    count = len(weights)

    def sums(values: Shaped[Array, "path ..."]) -> Float[Array, "path+1 ..."]:
        """The weighted sum over all paths, and then over all but each one."""
        terms = (weights * values.T).T
        return terms.sum(axis=0) - np.concatenate([np.zeros_like(terms[:1]), terms])

    total, scores = sums(np.ones(count)), scores - weights @ scores
    scatter = total * sums(np.sum(scores**2, axis=1)) - np.sum(sums(scores) ** 2, axis=1)
    open_share = np.clip(sums(gates.reshape(count, -1)) / total[:, None], 0, 1)
    bits = (entr(open_share) + entr(1 - open_share)).sum(axis=1) / np.log(2)
    estimates = np.column_stack(
        [
            sums(curvatures) / total,
            np.maximum(scatter, 0) / (total**2 - sums(weights)),
            bits / max(gates[0].size, 1),
        ]
    )
    values, left_out = estimates[0], estimates[1:]
    # Entropy is concave, so the plug-in value is low; the jackknife removes the leading term.
    values[2] = np.clip(count * values[2] - (count - 1) * left_out[:, 2].mean(), 0, 1)
    covariance = (count - 1) * np.cov(left_out, rowvar=False, ddof=0)
    return WindowTraces(values, covariance, float(1 / (weights @ weights)))


def louis_matrices(paths: Paths, basis: Basis) -> tuple[Projected, Projected]:
    """Uᵀ I_path U and Uᵀ I_switch U for unit columns U (D, k), averaged over windows."""
    path, switch = reweighted_louis_matrices(paths, paths.weights[None], basis)
    return path[0], switch[0]


def reweighted_louis_matrices(
    paths: Paths, weightings: Float[Array, "weighting window path"], basis: Basis
) -> tuple[Projected, Projected]:
    """The same under each of `weightings` (count, windows, paths), for the cost of one."""
    scores = compiled.score(paths.batch, paths.gates).theta
    count, windows, _ = weightings.shape
    path = np.empty((count, basis.shape[1], basis.shape[1]))
    with progress("Louis' identity", basis.shape[1]) as advance:
        for row, direction in enumerate(basis.T):
            moved = replace(paths.batch, theta=paths.batch.theta + _GRADIENT_STEP * direction)
            change = scores - compiled.score(moved, paths.gates).theta
            path[:, row] = weightings.reshape(count, -1) @ change @ basis / _GRADIENT_STEP
            advance(1)
    projected, steps = np.split(scores @ basis, windows), windows * paths.batch.length
    switch = np.array([sum(map(weighted_covariance, projected, each)) for each in weightings])
    return (path + path.mT) / (2 * steps), switch / steps
