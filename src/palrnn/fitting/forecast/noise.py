"""The noise of a forecast fit.

A step of the model and the encoder's next reading disagree by a variance for each state. The
process noise, the encoder's error and the observation noise are three multiples of it.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.optimize import minimize

from palrnn.fitting.forecast.held_out import Scorer
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array

Logs = Float[Array, "3"]
_FIRST_LOGS, _FIRST_MOVE, _TRIES = np.array([-1.0, 1.0, -1.0]), 2.5, 30
_LEVEL, _WIDER, _MOST_WIDENINGS = 0.9, 0.4, 8
_LEAST_VARIANCE = 1e-10


def with_fitted_noise(
    scorer: Scorer, disagreement: Float[Array, " state"]
) -> tuple[Factors, float]:
    """The scorer's model, and its CRPS.

    The noise gives the least CRPS, with each lead counted by its ratio so that the first ones
    matter too. It is then widened until the 90% band holds.
    """
    model, shape = scorer.model, np.maximum(disagreement, _LEAST_VARIANCE)

    def noisy(logs: Logs) -> Factors:
        assert model.encoder
        Q, error, R = np.exp(logs)[:, None] * shape
        encoder = replace(model.encoder, error=error)
        return replace(model, Q=Q, R=R[: model.n_channels], encoder=encoder)

    def cost(logs: Logs) -> float:
        crps = scorer.crps(scorer.forecasts(noisy(logs)))
        return float(np.log(np.maximum(crps, _LEAST_VARIANCE)).mean())

    simplex = _FIRST_LOGS - _FIRST_MOVE * np.eye(4, 3, -1)
    options = {"maxfev": _TRIES, "initial_simplex": simplex, "xatol": 0.3, "fatol": 0.005}
    best = minimize(cost, _FIRST_LOGS, method="Nelder-Mead", options=options).x
    for logs in best + _WIDER * np.arange(_MOST_WIDENINGS + 1)[:, None]:
        if scorer.coverage(runs := scorer.forecasts(noisy(logs)), _LEVEL) >= _LEVEL:
            break
    return noisy(logs), float(scorer.crps(runs).mean())
