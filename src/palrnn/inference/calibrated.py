"""A fitted model's forecasts: over its members, within the plausible range, and with its bands."""

from dataclasses import replace

import numpy as np

from palrnn.data.recording import Inputs, Recording
from palrnn.inference.conformal import stretched, stretched_states
from palrnn.inference.forecast import Ensemble, forecast
from palrnn.inference.plausible import Fence, range_by_step
from palrnn.inference.process_noise import widened
from palrnn.model.count_sensor import CountSensor
from palrnn.model.model import Model
from palrnn.support.arrays import Values
from palrnn.support.errors import InputError


def calibrated_forecast(
    model: Model, history: Values, inputs: Inputs, members: int, seed: int
) -> tuple[Ensemble, int]:
    """With the number of times that a run was turned back.

    A model that the search did not make has neither a range nor bands of its own. The runs of a
    model of counts lack the noise of counting, which is drawn later.
    """
    meta, fence = model.metadata, None
    if meta.extremes:
        if {len(ends) for ends in meta.extremes} != {history.shape[1]}:
            raise InputError("the model's meta.extremes do not fit its channels and inputs")
        fence = Fence(range_by_step(np.array(meta.extremes), history, inputs))
    models = widened(model, Recording([history], model.n_inputs), members=True)
    counts = model.sensor if isinstance(model.sensor, CountSensor) else None
    ensemble = forecast(models, history, inputs, members, seed, fence, white_noise=not counts)
    if counts:
        noise = np.mean([one.sensor.noise for one in models], axis=0)
        factors = np.array(meta.band_factors or [(0, 1)])
        counting = replace(counts, noise=noise).counting_noise
        ensemble = stretched_states(ensemble, factors, noise, counting)
    elif meta.band_factors:
        ensemble = stretched(ensemble, np.array(meta.band_factors))
    if fence and all(one.dynamics.n_gates and not one.sensor.disturbance for one in models):
        ensemble = np.clip(ensemble, fence.ranges[:, 0], fence.ranges[:, 1])
    return ensemble, fence.turned_back if fence else 0
