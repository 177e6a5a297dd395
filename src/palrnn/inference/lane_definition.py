"""The extended Kalman filter of a factored model, written to be read.

`lane_evidence` computes the same hundreds of times faster, and is tested against this.
"""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.kernels.constants import HUBER, LOST_VARIANCE
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Values


@dataclass(frozen=True)
class Definition:
    log_evidence: float
    score: Float[Array, " weight"]
    matrix: Float[Array, "weight weight"]
    means: Float[Array, "time state"]
    variances: Float[Array, "time state"]


def filter_window(
    factors: Factors,
    values: Values,
    inputs: Float[Array, "time input"] | None = None,
    matrix_steps: Container[int] | None = None,
) -> Definition:
    """Filter one window, a channel at a time, and carry S = ∂x/∂θ with the gains held fixed.

    The Gauss–Newton matrix sums over `matrix_steps`, or over all steps.
    """
    n, N = factors.theta.size, factors.n_channels
    x, cov, S = factors.init_mean, factors.init_cov, np.zeros((factors.n_states, n))
    evidence, score, matrix, means, variances = 0.0, np.zeros(n), np.zeros((n, n)), [], []
    for t, row in enumerate(values):
        for c in np.flatnonzero(~np.isnan(row)):
            error, spread = row[c] - x[c], cov[c, c] + factors.R[c]
            size = abs(error) / np.sqrt(spread)
            loss = size**2 / 2 if size <= HUBER else HUBER * (size - HUBER / 2)
            trust = HUBER / max(size, HUBER)
            evidence -= loss + np.log(2 * np.pi * spread) / 2
            score += S[c] * trust * error / spread
            if matrix_steps is None or t in matrix_steps:
                matrix += np.outer(S[c], S[c]) * trust / spread
            # An outlier counts as a value with more noise. Where the state is far less certain
            # than the noise, the filter still follows the data, and so does not lose track.
            gain = cov[c] / (cov[c, c] + factors.R[c] / trust)
            x, cov, S = x + gain * error, cov - np.outer(gain, cov[c]), S - np.outer(gain, S[c])
        means.append(x)
        variances.append(np.diag(cov))
        u = None if inputs is None else inputs[t]
        F = factors.jacobian(x, u)
        x, S = factors.step(x, u), F @ S + factors.weight_jacobian(x, u)
        cov = F @ cov @ F.T + np.diag(factors.Q)
        cov = (cov + cov.T) / 2
        if np.isnan(row).all() and not (np.diag(cov)[:N] < LOST_VARIANCE).all():
            x, cov, S = factors.init_mean, factors.init_cov, np.zeros_like(S)
    return Definition(evidence, score, matrix, np.array(means), np.array(variances))
