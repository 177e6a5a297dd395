"""A fitted model's forecasts: over its members, within the plausible range, and with its bands."""

import numpy as np

from palrnn.data.recording import Inputs, Recording
from palrnn.inference.conformal import stretched
from palrnn.inference.forecast import Ensemble, forecast
from palrnn.inference.plausible import Fence, range_by_step
from palrnn.inference.process_noise import widened
from palrnn.model.model import Model
from palrnn.support.arrays import Values
from palrnn.support.errors import InputError


def calibrated_forecast(
    model: Model, history: Values, inputs: Inputs, members: int, seed: int
) -> tuple[Ensemble, int]:
    """With the number of times that a run was turned back.

    A model that the search did not make has neither a range nor bands of its own.
    """
    meta, fence = model.metadata, None
    if meta.extremes:
        if {len(ends) for ends in meta.extremes} != {history.shape[1]}:
            raise InputError("the model's meta.extremes do not fit its channels and inputs")
        fence = Fence(range_by_step(np.array(meta.extremes), history, inputs))
    models = widened(model, Recording([history], model.n_inputs), members=True)
    ensemble = forecast(models, history, inputs, members, seed, fence)
    if meta.band_factors:
        ensemble = stretched(ensemble, np.array(meta.band_factors))
    if fence and all(one.dynamics.n_gates and not one.sensor.disturbance for one in models):
        ensemble = np.clip(ensemble, fence.ranges[:, 0], fence.ranges[:, 1])
    return ensemble, fence.turned_back if fence else 0
