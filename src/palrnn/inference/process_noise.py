"""Making room for the error of fitted weights, of which a filter knows nothing.

The evidence fit leaves a deterministic system almost no process noise. Its filter then trusts the
weights over long stretches, and both errs more and claims to err less than it should.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from palrnn.inference.lane_evidence import log_evidence
from palrnn.inference.windowing import windows_of
from palrnn.model.model import Model, oversampling
from palrnn.support.arrays import Trials

FITTED_VALUES = "fitted_values"
_ADDED = 3.0 ** np.arange(12) - 1
_AS_GOOD = 5.0  # Nats.
_MOST_ROWS, _PERIOD = 20_000, 100
# The prior, and not the data, settles about half of the weights.
_DETERMINED = 0.5


def widened(model: Model, trials: Trials) -> Model:
    """With the most process noise that explains `trials` about as well as any amount does.

    `model` is reduced. One that was not fitted by the evidence keeps its noise.
    """
    trials = [trial for trial in trials if len(trial) > 1]
    has_values = any(np.isfinite(trial[:, : model.n_channels]).any() for trial in trials)
    if not (model.factors and is_fitted_by_evidence(model) and has_values):
        return model
    rate = oversampling(model)
    windows = windows_of(trials, rate * _PERIOD, round(rate * _MOST_ROWS))
    own, *members = (_widened(one, windows) for one in (model.factors, *model.members))
    return replace(model, Q=np.r_[own.Q, model.Q[own.n_states :]], members=tuple(members))


def _widened(factors: Any, windows: Trials) -> Any:
    kept, best = factors, -np.inf
    for added in _ADDED:
        wider = replace(factors, Q=factors.Q + added * factors.Q.mean())
        evidence = float(log_evidence(wider, windows).sum())
        if evidence > best - _AS_GOOD:
            kept, best = wider, max(best, evidence)
    return kept


def is_fitted_by_evidence(model: Model) -> bool:
    count = model.meta.get(FITTED_VALUES)
    return bool(model.factors and model.factors.n_gates) and isinstance(count, int) and count > 0


def weight_error_share(model: Model) -> float:
    """The variance that the weights' error gives a fitted value, over that of the noise.

    As in any regression, that is the number of free weights over the number of values.
    """
    if not is_fitted_by_evidence(model):
        return 0.0
    return min(1.0, _DETERMINED * model.theta.size / model.meta[FITTED_VALUES])
