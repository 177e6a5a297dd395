"""Process noise that makes room for the error of fitted weights, of which a filter knows nothing.

The evidence fit leaves a deterministic system almost no process noise. Its filter then trusts the
weights over long stretches, and both errs more and claims to err less than it should.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from palrnn.data.recording import Recording
from palrnn.data.windows import lane_windows
from palrnn.inference.lane_evidence import lane_evidence
from palrnn.model.dynamics import StateSpace
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Trials, Values

_ADDED = 3.0 ** np.arange(12) - 1
_AS_GOOD = 5.0  # Nats.
_MOST_ROWS, _USUAL_PERIOD = 20_000, 100
# The prior, and not the data, settles about half of the weights.
_DETERMINED = 0.5
_TAUS_IN_A_PERIOD = 6
# With these, 95% bands held that often on ten flows of the benchmark's development half.
_LASTING, _MOST_LASTING = 2.0, 8.0


def widened(model: Model, recording: Recording, members: bool = False) -> list[StateSpace]:
    """The model, and with `members` the rest of its ensemble, ready to track `recording`.

    A model that was not fitted by the evidence keeps its noise.
    """
    models: list[StateSpace] = [model, *model.members] if members else [model]
    long = recording.with_rows([trial for trial in recording.rows if len(trial) > 1])
    if not (model.metadata.fitted_values and long.rows and long.n_values):
        return models
    rows = model.metadata.rows
    windows = lane_windows(long.rows, rows(_USUAL_PERIOD), rows(_MOST_ROWS))
    return [
        with_room_for_error(own, windows) if (own := _by_evidence(one)) else one for one in models
    ]


def with_room_for_error(factors: Factors, windows: Trials) -> Factors:
    """With the most process noise that explains the windows about as well as any amount does."""
    kept, best = factors, -np.inf
    for added in _ADDED:
        wider = replace(factors, Q=factors.Q + added * factors.Q.mean())
        evidence = float(lane_evidence(wider, windows).sum())
        if evidence > best - _AS_GOOD:
            kept, best = wider, max(best, evidence)
    return kept


def _by_evidence(model: StateSpace) -> Factors | None:
    own = model.dynamics
    return own if isinstance(own, Factors) and own.n_gates and not own.encoder else None


def fit_error(model: Model, variances: Values) -> Values:
    """The variance that the fit's own error adds to that of the smoothed channels.

    The process noise of a deterministic system stands for errors of the map, which last longer than
    noise and so weigh more. True process noise is far larger than the weights' error, and is right.
    """
    by_weights = model.sensor.variances(np.diag(_weight_error(model)))
    return by_weights + np.minimum(_LASTING * variances, _MOST_LASTING * by_weights)


def _weight_error(model: Model) -> Float[Array, " observed"]:
    """As in any regression: the noise's variance times the free weights over the values.

    Coloured noise and drift count by their power at the signal's own frequency, and the first by
    the error of its mean too.
    """
    if not ((fitted := model.metadata.fitted_values) and (own := _by_evidence(model))):
        return np.zeros(model.n_observed)
    share = _DETERMINED * model.theta.size / fitted
    error = share * own.R
    if own.disturbance:
        period = _TAUS_IN_A_PERIOD * (model.metadata.tau or 1)
        error += share * own.disturbance.coloured_power(period)
        error += share * own.disturbance.drift_power(period)
        error += own.disturbance.coloured_power(np.inf) * own.n_channels / fitted
    return np.minimum(error, own.noise_variance)


def loading_error(model: Model, states: Values) -> Values:
    """The variance that the error of a population's loadings gives each log rate.

    It is that of a Poisson regression on these states, over as many rows as were fitted.
    """
    link, known = model.population, np.c_[states, np.ones(len(states))]
    assert link and model.count_dispersion is not None
    if not (fitted := model.metadata.fitted_values):
        return np.zeros((len(states), model.n_channels))
    rates = link.rates(states @ link.loadings.T)
    squares = (known[:, :, None] * known[:, None]).reshape(len(known), -1)
    weights = rates / (1 + model.count_dispersion * rates) * fitted / states.size
    information = (weights.T @ squares).reshape(-1, known.shape[1], known.shape[1])
    spread = np.linalg.inv(information + np.eye(known.shape[1]))
    return squares @ spread.reshape(model.n_channels, -1).T
