"""Stable fixed points that could trap a chaotic core, and the direction that makes them unstable.

A chaotic orbit seldom comes near a weakly unstable fixed point, so the data hardly say on which
side of stability it lies. The core's fate depends on just that.
"""

import numpy as np
from jaxtyping import Bool, Float

from palrnn.analysis.regions import fixed_points, visited_regions
from palrnn.model.model import Model
from palrnn.support.arrays import Array

# Points further than this many standard deviations from the data's mean are left alone.
_REACH = 4.0
_SEARCH_STEPS = 2000


def trap_gradient(model: Model) -> Float[Array, "latent latent"]:
    """The gradient in W of Σ log(spectral radius) over the stable fixed points among the data."""
    total = np.zeros_like(model.W)
    reach = _REACH * np.sqrt(model.observed_variance(np.diag(model.init_cov)))
    for point in fixed_points(model, visited_regions(model, _SEARCH_STEPS).patterns):
        if point.stable and (np.abs(model.observe(point.state - model.init_mean)) < reach).all():
            total += log_radius_gradient(model, point.pattern)
    return total


def log_radius_gradient(model: Model, gates: Bool[Array, " gate"]) -> Float[Array, "latent latent"]:
    """An eigenvalue changes by (left eigenvector) dF (right eigenvector)."""
    values, right = np.linalg.eig(model.jacobian(gates))
    leading = np.abs(values).argmax()
    left = np.linalg.pinv(right)[leading]
    return np.real(np.outer(left, right[:, leading] * model.slopes(gates)) / values[leading])
