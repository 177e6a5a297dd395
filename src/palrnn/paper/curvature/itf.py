"""The Gauss-Newton curvature of the teacher-forced loss: I_ITF = (1/L) Σ_t J_tᵀ Λ J_t.

J_t is the Jacobian of the prediction x̂[t] in θ, with B held fixed. Windows are averaged.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Float

from palrnn.model.equations import Weights
from palrnn.model.model import Model
from palrnn.paper.filters.compiled import BYTES_AT_ONCE
from palrnn.paper.forcing.rollout import forced_rollout, residual_variances
from palrnn.support.arrays import Array, ByChannel, WindowStack


def precisions(model: Model, windows: WindowStack, tau: int) -> dict[str, ByChannel]:
    """The diagonal of Λ under each weighting."""
    return {
        "process": 1 / model.observed_variance(model.Q),
        "observation": 1 / model.R,
        "residual": 1 / residual_variances(model, windows, tau),
    }


def itf_traces(model: Model, windows: WindowStack, tau: int) -> dict[str, float]:
    squares = sum((J * J).sum(-1).sum(0) for J in _jacobians(model, windows, tau))
    per_channel = squares / (windows.shape[0] * windows.shape[1])
    return {name: float(per_channel @ p) for name, p in precisions(model, windows, tau).items()}


def itf_factors(model: Model, windows: WindowStack, tau: int) -> Float[Array, "row channel weight"]:
    """(rows, N, D), such that I_ITF = Σ over rows of Jᵀ Λ J."""
    rows = list(_jacobians(model, windows, tau))
    return np.concatenate(rows) / np.sqrt(windows.shape[0] * windows.shape[1])


def _jacobians(model: Model, windows: WindowStack, tau: int) -> Iterator[Any]:
    """J_t (windows, N, D) for each group of windows and each t ≥ 1; zero where x is missing."""
    M, N, D = model.n_latent, model.n_channels, len(model.theta)
    size = max(1, BYTES_AT_ONCE // (32 * M * D))
    units = np.arange(M)[:, None]
    # Unit i depends directly on A_i, on row i of W and on h_i.
    own = np.hstack([units, M + M * units + units.T, D - M + units])
    weights = Weights(model.A, model.W, model.h, model.n_gated, N)
    for group in np.split(windows, range(size, len(windows), size)):
        z, values = forced_rollout(model, group, tau)[0], group[..., :N]
        still, seen = 0 * values, 1.0 * ~np.isnan(values)
        sensitivity = np.zeros((len(group), M, D))
        direct = np.ones((len(group), M, M + 2))
        for t in range(group.shape[1] - 1):
            if t % tau == 0:  # The data do not depend on the weights.
                sensitivity = weights.force(sensitivity.mT, still[:, t, None]).mT
            direct[..., 0], direct[..., 1:-1] = z[:, t], weights.activation(z[:, t])[:, None]
            sensitivity = weights.jacobian(weights.gated(z[:, t]) > 0) @ sensitivity
            sensitivity[:, units, own] += direct
            yield weights.observe(sensitivity.mT).mT * seen[:, t + 1, :, None]
