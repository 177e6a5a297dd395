"""The study's forecasts, which start a teacher-forced model from the moment filter's belief."""

from functools import partial

import numpy as np

from palrnn.data.recording import Inputs
from palrnn.inference.beliefs import Belief
from palrnn.inference.forecast import RUNAWAY, Ensemble, Forecaster, noisy_runs
from palrnn.model.model import Model
from palrnn.paper.filters.batch import Batch
from palrnn.paper.filters.compiled import sweep_beliefs
from palrnn.support.arrays import Values
from palrnn.support.seeds import generator

# The moment filter keeps a covariance for each step of its history.
_LONGEST_HISTORY = 1000


def forecaster(model: Model) -> Forecaster:
    return partial(_forecast, model)


def _forecast(model: Model, history: Values, inputs: Inputs, members: int, seed: int) -> Ensemble:
    rng = generator("forecast", seed)
    if model.factors:  # Rounded gates have no moment filter.
        return noisy_runs(model, history, inputs, members, rng, rng)
    beliefs = next(sweep_beliefs(Batch.over(model, history[None, -_LONGEST_HISTORY:])))
    last = Belief(beliefs.means[-1], beliefs.covariances[-1])
    ensemble = np.full((members, len(inputs), model.n_channels), np.nan)
    if not np.isfinite(last.cov + last.mean).all():
        return ensemble
    z = last.draw(members, rng)
    for t, u in enumerate(np.r_[history[-1:, model.n_channels :], inputs[:-1]]):
        z = np.clip(model.dynamics.noisy_step(z, u, rng)[0], -RUNAWAY, RUNAWAY)
        ensemble[:, t] = model.observe(z)
    return ensemble + np.sqrt(model.R) * rng.standard_normal(ensemble.shape)
