"""A small network for a map, by least squares on single steps.

A gated unit must hold its argument a step ahead, which teacher forcing seldom discovers for a map.
But one step says all about a map, and the twin of a few ReLUs on the states is such a network.
"""

import numpy as np
from jaxtyping import Float
from scipy.optimize import least_squares

from palrnn.fitting.simplify.teacher import Teacher
from palrnn.model.almost_linear import AlmostLinear
from palrnn.model.equations import Weights
from palrnn.model.rounded_gates import Factors
from palrnn.model.twin import twin_fields
from palrnn.settings.itf import ITFSettings
from palrnn.support.arrays import Array

Planes = Float[Array, " gate*source"]
_PAIRS, _JITTER, _MOST_STEPS = 2_000, 1e-6, 30


def network_for_map(teacher: Teacher, gates: int, rng: np.random.Generator) -> AlmostLinear:
    """The gates' planes start at random. Their outputs are solved for at every step."""
    run, k = teacher.runs[0], teacher.channels
    x, change, d = run[:_PAIRS], np.diff(run[: _PAIRS + 1], axis=0), run.shape[1]
    sources = np.c_[x, np.ones(len(x))]

    def solved(planes: Planes) -> tuple[Float[Array, "feature state"], Float[Array, " error"]]:
        features = np.c_[np.maximum(sources @ planes.reshape(gates, -1).T, 0), sources]
        V = np.linalg.solve(
            features.T @ features + 1e-6 * np.eye(gates + d + 1), features.T @ change
        )
        return V, (change - features @ V).ravel()

    U = rng.standard_normal((gates, d))
    first = np.c_[U, -np.sum(U * rng.choice(x, gates), axis=1)].ravel()
    planes = least_squares(lambda own: solved(own)[1], first, max_nfev=_MOST_STEPS).x.reshape(
        gates, -1
    )
    planes /= np.linalg.norm(planes[:, :d], axis=1, keepdims=True)
    law = run.mean(axis=0), np.atleast_2d(np.cov(run.T))
    own = Factors(
        planes[:, :d], planes[:, d], solved(planes)[0].T, np.ones(d), np.ones(k), *law, pieces=1
    )
    twin, M = twin_fields(own), d + gates
    weights = Weights(twin["A"], twin["W"], twin["h"], gates, k, None)
    cov = twin["init_cov"] + _JITTER * np.eye(M)
    B = np.linalg.solve(cov[:k, :k], cov[:k])
    return AlmostLinear(weights, B, np.ones(M), ITFSettings().gate_noise, twin["init_mean"], cov)
