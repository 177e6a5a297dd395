"""Process noise that makes room for the error of fitted weights, of which a filter knows nothing.

The evidence fit leaves a deterministic system almost no process noise. Its filter then trusts the
weights over long stretches, and both errs more and claims to err less than it should.
"""

from dataclasses import replace

import numpy as np

from palrnn.data.recording import Recording
from palrnn.data.windows import lane_windows
from palrnn.inference.lane_evidence import lane_evidence
from palrnn.model.dynamics import StateSpace
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Trials

_ADDED = 3.0 ** np.arange(12) - 1
_AS_GOOD = 5.0  # Nats.
_MOST_ROWS, _USUAL_PERIOD = 20_000, 100
# The prior, and not the data, settles about half of the weights.
_DETERMINED = 0.5


def widened(model: Model, recording: Recording, members: bool = False) -> list[StateSpace]:
    """The model, and with `members` the rest of its ensemble, ready to track `recording`.

    Each gets the most process noise that explains the recording about as well as any amount does.
    A model that was not fitted by the evidence keeps its noise.
    """
    models: list[StateSpace] = [model, *model.members] if members else [model]
    long = recording.with_rows([trial for trial in recording.rows if len(trial) > 1])
    if not (_is_fitted_by_evidence(model) and long.rows and long.n_values):
        return models
    rows = model.metadata.rows
    windows = lane_windows(long.rows, rows(_USUAL_PERIOD), rows(_MOST_ROWS))
    return [_widened(one, windows) for one in models]


def _widened(model: StateSpace, windows: Trials) -> StateSpace:
    if not isinstance(factors := model.dynamics, Factors):
        return model
    kept, best = factors, -np.inf
    for added in _ADDED:
        wider = replace(factors, Q=factors.Q + added * factors.Q.mean())
        evidence = float(lane_evidence(wider, windows).sum())
        if evidence > best - _AS_GOOD:
            kept, best = wider, max(best, evidence)
    return kept


def _is_fitted_by_evidence(model: Model) -> bool:
    return bool(model.factors and model.factors.n_gates and model.metadata.fitted_values > 0)


def weight_error_share(model: Model) -> float:
    """The variance that the weights' error gives a fitted value, over that of the noise.

    As in any regression, that is the number of free weights over the number of values.
    """
    if not _is_fitted_by_evidence(model):
        return 0.0
    return min(1.0, _DETERMINED * model.theta.size / model.metadata.fitted_values)
