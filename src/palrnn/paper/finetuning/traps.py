"""Stable fixed points that could trap a chaotic core, and the direction that makes them unstable.

A chaotic orbit seldom comes near a weakly unstable fixed point, so the data hardly say on which
side of stability it lies. The core's fate depends on just that.
"""

import numpy as np
from jaxtyping import Bool, Float

from palrnn.analysis.distances import complete_rows
from palrnn.analysis.runs import draw_starts, run_orbit
from palrnn.model.model import Model
from palrnn.support.arrays import Array

# Points further than this many standard deviations from the data's mean are left alone.
_REACH = 4.0
_BURN_IN, _SEARCH_STEPS = 1000, 2000


def trap_gradient(model: Model) -> Float[Array, "latent latent"]:
    """The gradient in W of Σ log(spectral radius) over the stable fixed points among the data."""
    total = np.zeros_like(model.W)
    reach = _REACH * np.sqrt(model.observed_variance(np.diag(model.init_cov)))
    dynamics, steps = model.dynamics, _BURN_IN + _SEARCH_STEPS
    run = run_orbit(model, draw_starts(model, 1, 0)[0], steps, keep_states=True)
    assert run.states is not None
    for state in dynamics.fixed_states(complete_rows(run.states[_BURN_IN:])):
        is_stable = np.abs(np.linalg.eigvals(dynamics.jacobian(state))).max() < 1
        if is_stable and (np.abs(model.observe(state - model.init_mean)) < reach).all():
            total += log_radius_gradient(model, dynamics.regions(state))
    return total


def log_radius_gradient(model: Model, gates: Bool[Array, " gate"]) -> Float[Array, "latent latent"]:
    """An eigenvalue changes by (left eigenvector) dF (right eigenvector)."""
    values, right = np.linalg.eig(model.jacobian(gates))
    leading = np.abs(values).argmax()
    left = np.linalg.pinv(right)[leading]
    return np.real(np.outer(left, right[:, leading] * model.slopes(gates)) / values[leading])
