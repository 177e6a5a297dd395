"""The noise of a forecast fit.

A step of the model and the encoder's next reading disagree by a variance for each state. The
process noise, the encoder's error and the observation noise are three multiples of it.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.optimize import minimize

from palrnn.data.time_scale import SPARSE
from palrnn.inference.held_out import Scorer
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array

Logs = Float[Array, "3"]
_FIRST_LOGS, _FIRST_MOVE, _TRIES = np.array([-1.0, 1.0, -1.0]), 2.5, 16
_LEAST_VARIANCE, _FOR_NEXT_ROW = 1e-10, 0.2


def with_fitted_noise(
    model: Factors, scorer: Scorer, disagreement: Float[Array, " state"]
) -> Factors:
    """It gives the least CRPS. Each lead counts by its ratio, so that the first ones matter.

    The CRPS forgives rare large errors, so the next row's density counts too, for the evidence.
    """
    shape, known = np.maximum(disagreement, _LEAST_VARIANCE), scorer.known
    # Between sparse values, process noise would do as well for forecasts, and spoil smoothing.
    is_sparse = np.isfinite(np.concatenate(known.values)).mean(axis=0) < SPARSE
    least_R = known.scale.noise / 2 * is_sparse * (not known.scale.is_map)

    def noisy(logs: Logs) -> Factors:
        assert model.encoder
        Q, error, R = np.exp(logs)[:, None] * shape
        encoder = replace(model.encoder, error=error)
        return replace(model, Q=Q, R=np.maximum(R[: model.n_channels], least_R), encoder=encoder)

    def cost(logs: Logs) -> float:
        runs = scorer.forecasts(noisy(logs))
        crps = np.log(np.maximum(scorer.crps(runs), _LEAST_VARIANCE)).mean()
        variance = runs[:, :, 0].var(axis=0) + _LEAST_VARIANCE
        surprise = np.minimum((scorer.truth[:, 0] - runs[:, :, 0].mean(axis=0)) ** 2 / variance, 50)
        return float(crps + _FOR_NEXT_ROW * np.nanmean(surprise + np.log(variance)) / 2)

    simplex = _FIRST_LOGS - _FIRST_MOVE * np.eye(4, 3, -1)
    options = {"maxfev": _TRIES, "initial_simplex": simplex, "xatol": 0.3, "fatol": 0.005}
    return noisy(minimize(cost, _FIRST_LOGS, method="Nelder-Mead", options=options).x)
