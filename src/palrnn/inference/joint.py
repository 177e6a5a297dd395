"""The dynamics and the sensor's disturbance as one system, which is what filters follow."""

import numpy as np
from scipy.linalg import block_diag

from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Values


def joint(factors: Factors, values: Values | None = None) -> Factors:
    """The disturbance's states follow the others. A baseline starts near the first `values`."""
    if not (own := factors.disturbance):
        return factors
    d, m, first = factors.n_states, own.n_states, factors.n_gates + factors.n_states
    U = np.insert(factors.U, [d] * m, 0, axis=1)
    V = np.pad(np.insert(factors.V, [first] * m, 0, axis=1), [(0, m), (0, 0)])
    V[d:, first : first + m] = own.transition - np.eye(m)
    mean = np.r_[factors.init_mean, np.zeros(m) if values is None else own.first_mean(values)]
    cov = block_diag(factors.init_cov, own.first_covariance)
    Q = np.r_[factors.Q, own.Q]
    return Factors(U, factors.b, V, Q, factors.R, mean, cov, pieces=factors.pieces)
