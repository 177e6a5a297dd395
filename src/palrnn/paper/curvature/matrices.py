"""Comparing the two curvatures as matrices, in the directions where either is large.

The generalized eigenvalues γ of I_obs v = γ (I_ITF + εI) v do not depend on units, apart from ε.
Standard errors come from a jackknife that leaves out a random quarter of the gate paths.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
from jaxtyping import Float

from palrnn.data.windows import Windows
from palrnn.model.model import Model
from palrnn.paper.curvature.itf import itf_factors, precisions
from palrnn.paper.curvature.louis import louis_matrices, reweighted_louis_matrices
from palrnn.paper.curvature.paths import Paths, draw_paths
from palrnn.paper.curvature.rounded_gates import whole_matrices
from palrnn.paper.filters.batch import Batch
from palrnn.paper.filters.compiled import check_filter_count, sweep_beliefs
from palrnn.settings.curvature import MatrixSettings
from palrnn.support.arrays import Array, ByWeight, Trials, WindowStack
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed, generator

_STEP = 1e-7
# Eigenvalues below this share of the largest are within the error of the finite differences.
_RANK_TOLERANCE = 1e-7
_SUBSAMPLES = 64
Projected = Float[Array, "direction direction"]
Root = Float[Array, "row weight"]


@dataclass(frozen=True)
class MatrixDiagnostics:
    """All within the joint subspace, with I_ITF under the `process` weighting; spectra descend.

    `generalized` holds the γ of I_obs v = γ (I_ITF + εI) v, and `mean_log_mismatch` the mean of
    −log10 γ over the positive ones. `overlap` is the mean squared cosine between the two leading
    eigenspaces. Standard errors (`_se`) are over gate paths, on these windows. Every figure is NaN
    if a filter or rollout overflowed.
    """

    spectrum_itf: Float[Array, " direction"]
    spectrum_observed: Float[Array, " direction"]
    generalized: Float[Array, " direction"]
    epsilon: float = np.nan
    mean_log_mismatch: float = np.nan
    share_not_positive: float = np.nan
    overlap: float = np.nan
    chance_overlap: float = np.nan
    rank: int = 0
    negative_eigenvalues: int = 0
    mean_log_mismatch_se: float = np.nan
    share_not_positive_se: float = np.nan
    overlap_se: float = np.nan


def matrix_diagnostics(
    model: Model, trials: Trials, tau: int, settings: MatrixSettings, *, seed: int
) -> MatrixDiagnostics:
    windows = Windows(trials, settings.window).tile(settings.windows)
    itf, fisher = _itf_roots(model, windows, tau)["process"], fisher_root(model, windows)
    overflowed = MatrixDiagnostics(np.empty(0), np.empty(0), np.empty(0))
    if not (np.isfinite(itf).all() and np.isfinite(fisher).all()):
        return overflowed
    leading = [_leading_directions(root, settings.directions) for root in (itf, fisher)]
    basis = scipy.linalg.orth(np.hstack(leading), rcond=1e-8)
    paths, dropped = _paths(model, windows, settings, seed), max(settings.paths // 4, 1)
    weightings = np.concatenate([paths.weights[None], _subsamples(paths.weights, dropped, seed)])
    path, switch = reweighted_louis_matrices(paths, weightings, basis)
    if not np.isfinite(path - switch).all():
        return overflowed
    projected = (itf @ basis).T @ (itf @ basis)
    whole, *parts = (compare_matrices(projected, each, settings.ridge) for each in path - switch)

    def error(name: str) -> float:
        spread = np.std([getattr(part, name) for part in parts], ddof=1)
        return float(spread * np.sqrt((settings.paths - dropped) / dropped))

    return replace(
        whole,
        mean_log_mismatch_se=error("mean_log_mismatch"),
        share_not_positive_se=error("share_not_positive"),
        overlap_se=error("overlap"),
    )


def _subsamples(
    weights: Float[Array, "window path"], dropped: int, seed: int
) -> Float[Array, "subsample window path"]:
    """Weights with `dropped` random paths of each window left out: the delete-d jackknife.

    Leaving out single paths would fail, since the summaries jump when an eigenvalue changes sign.
    """
    kept = np.tile(np.arange(weights.shape[1]) >= dropped, (_SUBSAMPLES, len(weights), 1))
    subsamples = weights * generator("subsamples", seed).permuted(kept, axis=-1)
    return subsamples / subsamples.sum(axis=-1, keepdims=True)


def compare_matrices(itf: Projected, observed: Projected, ridge: float) -> MatrixDiagnostics:
    size, leading = len(itf), max(len(itf) // 2, 1)
    itf_values, itf_vectors = np.linalg.eigh(itf)
    values, vectors = np.linalg.eigh(observed)
    epsilon = ridge * itf_values[-1]
    generalized = scipy.linalg.eigvalsh(observed, itf + epsilon * np.eye(size))
    positive = generalized[generalized > 0]
    tolerance = _RANK_TOLERANCE * np.abs(values).max()
    return MatrixDiagnostics(
        spectrum_itf=itf_values[::-1],
        spectrum_observed=values[::-1],
        generalized=generalized[::-1],
        epsilon=float(epsilon),
        mean_log_mismatch=float(-np.log10(positive).mean()) if positive.size else np.nan,
        share_not_positive=1 - len(positive) / size,
        overlap=float(np.sum((itf_vectors[:, -leading:].T @ vectors[:, -leading:]) ** 2) / leading),
        chance_overlap=leading / size,
        rank=int(np.sum(np.abs(values) > tolerance)),
        negative_eigenvalues=int(np.sum(values < -tolerance)),
    )


def complete_matrices(
    model: Model, trials: Trials, tau: int, settings: MatrixSettings, *, seed: int
) -> dict[str, Float[Array, "weight weight"]]:
    """All curvatures as D × D matrices over θ. Each weight costs a gradient along every path."""
    windows = Windows(trials, settings.window).tile(settings.windows)
    if model.factors:
        with np.errstate(all="ignore"):
            return whole_matrices(model.factors, windows, tau)
    paths = _paths(model, windows, settings, seed)
    path, switch = louis_matrices(paths, np.eye(len(model.theta)))
    itf = {f"itf_{name}": root.T @ root for name, root in _itf_roots(model, windows, tau).items()}
    return {**itf, "path": path, "switch": switch, "observed": path - switch}


def fisher_root(model: Model, windows: WindowStack) -> Root:
    """K such that KᵀK is the moment filter's Fisher information per step.

    A prediction N(m, v) contributes ∇m ∇mᵀ/v + ∇v ∇vᵀ/(2v²).
    """
    batch, seen = Batch.over(model, windows), ~np.isnan(windows[..., : model.n_channels])

    def predictions(shift: ByWeight | float) -> Float[Array, "2 seen"]:
        sweeps = sweep_beliefs(replace(batch, theta=batch.theta + shift))
        stacked = [np.array([b.predictive_mean, b.predictive_variance]) for b in sweeps]
        return np.stack(stacked, axis=1)[:, seen]

    centre, D, columns = predictions(0.0), len(model.theta), []
    scale = np.array([np.sqrt(centre[1]), np.sqrt(2) * centre[1]]) * _STEP
    with progress("Fisher information", D) as advance:
        for weight in range(D):
            columns.append(
                ((predictions(_STEP * (np.arange(D) == weight)) - centre) / scale).ravel()
            )
            advance(1)
    return np.array(columns).T / np.sqrt(windows.shape[0] * windows.shape[1])


def _itf_roots(model: Model, windows: WindowStack, tau: int) -> dict[str, Root]:
    factors = itf_factors(model, windows, tau)
    return {
        name: (factors * np.sqrt(precision)[:, None]).reshape(-1, factors.shape[-1])
        for name, precision in precisions(model, windows, tau).items()
    }


def _leading_directions(root: Root, count: int) -> Float[Array, "weight direction"]:
    return np.linalg.svd(root, full_matrices=False).Vh[:count].T


def _paths(model: Model, windows: WindowStack, settings: MatrixSettings, seed: int) -> Paths:
    check_filter_count(model, windows, len(windows) * settings.paths)
    streams = [derive_seed("matrices", seed, w) for w in range(len(windows))]
    batch = Batch.over(model, windows)
    return draw_paths(batch, settings.paths, settings.particles, streams)
