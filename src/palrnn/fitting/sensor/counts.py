"""The dispersion of counts, and whether whole numbers are better described as counts at all."""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr, logsumexp

from palrnn.data.population import regressed
from palrnn.data.preparation import Prepared
from palrnn.data.time_scale import first_rows
from palrnn.inference.counts import Predicted, count_evidence
from palrnn.inference.process_noise import widened
from palrnn.inference.smoother import smoothed_states
from palrnn.model.count_sensor import CountSensor, log_probabilities
from palrnn.model.model import Model
from palrnn.support.arrays import ByChannel, ByTime, Trials, Values

_DISPERSIONS = np.r_[0, np.geomspace(1e-4, 5, 19)]
_NODES, _MOST_VALUES, _FEWEST_ROWS = 7, 100_000, 1_000
_TO_BE_DISPERSED = 3.0  # Nats.
_SETTLING = 10
_LEAST_ERROR, _CAPPED_ERROR = 0.5, 4.0  # In Poisson variances.
_REGRESSED_VALUES, _NEWTON_STEPS = 4_000_000, 5


def with_counts(model: Model, data: Prepared, is_forced: bool) -> Model:
    """A few channels stay Gaussian if their held-out counts are likelier so."""
    if not data.counts:
        return model
    model = _with_sharper_loadings(model, data, data.counts[0]) if model.population else model
    data = data.seen_by(model)
    assert data.counts
    counted = replace(model, count_dispersion=np.zeros(model.n_channels))
    sensor = counted.sensor
    assert isinstance(sensor, CountSensor)
    counts, predicted = _predicted(model, data, data.train, data.counts[0])
    dispersion = _dispersion(sensor, counts, predicted.of_states(sensor))
    if not (is_forced or sensor.population):
        counts, predicted = _predicted(model, data, data.validation, data.counts[1])
        sensor = replace(sensor, dispersion=dispersion)
        as_counts = count_evidence(sensor, counts, states := predicted.of_states(sensor))
        is_likelier = np.sum(as_counts - _as_rounded(sensor, counts, predicted)) > 0
        if not is_likelier or _are_too_precise(sensor, counts, states):
            return model
    return replace(counted, count_dispersion=dispersion)


def _with_sharper_loadings(model: Model, data: Prepared, counts: Trials) -> Model:
    """The dynamics know the states far better than the sums of rows that gave the loadings did."""
    most, link = max(_FEWEST_ROWS, _REGRESSED_VALUES // model.n_channels), model.population
    train = data.recording(first_rows(data.train, most))
    (tracking,) = widened(model.reduced(), train)
    states, spread = smoothed_states(tracking, train)
    own, (states, others) = (
        tracking.sensor.disturbance,
        np.hsplit(states, [tracking.dynamics.n_states]),
    )
    states = states[:, : model.n_observed] + (own.added(others) if own else 0)
    rows = np.concatenate(first_rows(counts, most))
    assert link
    for _ in range(_NEWTON_STEPS):
        link = regressed(link, states, spread, np.nan_to_num(rows), 1.0 * (rows >= 0))
    return replace(model, O=link.loadings, count_bias=link.bias)


def _predicted(
    model: Model, data: Prepared, part: Trials, counts: Trials
) -> tuple[Values, Predicted]:
    """The counts of each trial's first rows are left out, while the filter finds the state."""
    most = max(_FEWEST_ROWS, _MOST_VALUES // model.n_channels)
    part, counts = first_rows(part, most), [trial.copy() for trial in first_rows(counts, most)]
    for trial in counts:
        trial[: min(_SETTLING, len(trial) // 4)] = np.nan
    (tracking,) = widened(model.reduced(), data.recording(part))
    return np.concatenate(counts), Predicted.of(tracking, part)


def _dispersion(sensor: CountSensor, counts: Values, states: Predicted) -> ByChannel:
    """The likeliest of a grid for each channel on its own, by Gauss–Hermite quadrature."""
    # A few channels can afford the nodes that large counts, with their narrow likelihood, need.
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES if sensor.population else 61)
    sd = np.sqrt(sensor.variances(states.covariances))
    rates = sensor.link.rates(states.means @ sensor.link.loadings.T + nodes[:, None, None] * sd)
    shares = np.log(weights / weights.sum())[:, None, None]
    scores = np.array(
        [
            logsumexp(log_probabilities(counts, rates, one) + shares, axis=0).sum(axis=0)
            for one in _DISPERSIONS
        ]
    )
    scores[0] += _TO_BE_DISPERSED
    return _DISPERSIONS[scores.argmax(axis=0)]


def _are_too_precise(sensor: CountSensor, counts: Values, states: Predicted) -> bool:
    """No model predicts counts much better than Poisson's law allows, as it can a clean signal.

    A few large misses must not hide that, so each error is capped.
    """
    rates = sensor.link.rates(states.means)
    errors = np.minimum((counts - rates) ** 2 / np.maximum(rates, 1), _CAPPED_ERROR)
    return bool(np.nansum(errors) < _LEAST_ERROR * np.sum(np.minimum(rates, 1)[counts >= 0]))


def _as_rounded(sensor: CountSensor, counts: Values, predicted: Predicted) -> ByTime:
    """The log probability that the Gaussian model's value rounds to each count."""
    sd = np.sqrt(sensor.variances(predicted.covariances))
    low, high = (
        (sensor.units.estimate(counts + half) - predicted.means) / sd for half in (-0.5, 0.5)
    )
    low[counts == 0] = -np.inf
    low, high = np.where(low > 0, [-high, -low], [low, high])  # The lower tail keeps its digits.
    each = log_ndtr(high) + np.log1p(1e-300 - np.exp(log_ndtr(low) - log_ndtr(high)))
    return np.nansum(each, axis=1)
