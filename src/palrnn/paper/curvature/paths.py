"""Weighted gate paths from the posterior p(c | x).

Each path comes from its own small filter, and is weighted by that filter's evidence. A bias remains
that falls with the number of paths, and lowers the missing information and the entropy.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.paper.filters import compiled
from palrnn.paper.filters.batch import Batch, Filtered
from palrnn.support.arrays import Array, JobPaths
from palrnn.support.seeds import derive_seed

# Lighter paths change no estimate, but would leave nothing to compute with when the heaviest is
# left out for a standard error.
_LEAST_LOG_WEIGHT = -12.0


@dataclass(frozen=True)
class Paths:
    """`batch` and `gates` have a job a path. `weights` is (windows, paths); its rows sum to 1."""

    batch: Batch
    gates: JobPaths
    weights: Float[Array, "window path"]


def draw_paths(windows: Batch, paths: int, particles: int, seeds: Sequence[int]) -> Paths:
    """Take each path from a filter of its own, weighted by that filter's evidence.

    Paths from one filter share their early history, which hides ambiguity. The weights remove
    the bias of small filters as the number of paths grows.
    """
    batch = windows.repeat(paths)
    streams = [derive_seed(seed, path) for seed in seeds for path in range(paths)]
    return weighted_paths(batch, compiled.particle_filter(batch, particles, streams), paths)


def weighted_paths(batch: Batch, filtered: Filtered, paths: int) -> Paths:
    """`batch` repeats each window `paths` times."""
    log_weights = filtered.log_evidence.reshape(-1, paths)
    with np.errstate(invalid="ignore"):
        relative = log_weights - log_weights.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(relative, _LEAST_LOG_WEIGHT))
    return Paths(batch, filtered.path, weights / weights.sum(axis=1, keepdims=True))


def weighted_covariance(
    values: Float[Array, "path value"], weights: Float[Array, " path"]
) -> Float[Array, "value value"]:
    """Of (paths, k) values, unbiased for fixed weights that sum to 1."""
    centred = values - weights @ values
    return (centred.T * weights) @ centred / (1 - weights @ weights)
