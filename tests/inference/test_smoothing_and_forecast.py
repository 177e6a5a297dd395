from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from factories import random_model, simulate
from oracles import dense_posterior

from palrnn.data.recording import Recording
from palrnn.inference.forecast import ensemble_crps, forecast, score_forecasts
from palrnn.paper.filters.sampling import sample_exactly, sample_states
from palrnn.paper.forecast import forecaster
from palrnn.settings.evidence import ForecastSettings
from palrnn.support.errors import InputError


def assert_gaussian_sample(samples, mean, cov):
    whitened = np.linalg.solve(np.linalg.cholesky(cov), (samples - mean).T)
    bound = 4.5 / np.sqrt(len(samples))
    assert np.abs(whitened.mean(axis=1)).max() < bound
    assert np.abs(np.cov(whitened) - np.eye(len(cov))).max() < np.sqrt(2) * bound


def test_smoothed_states_follow_the_dense_posterior():
    model, count = random_model(0, latent=3, gated=0), 3000
    window = simulate(model, 5, 0)
    window[2, 0] = np.nan
    windows, paths = np.repeat(window[None], count, axis=0), np.zeros((count, 4, 0), bool)
    states = sample_states(model, windows, paths, np.random.default_rng(0))
    assert_gaussian_sample(states.reshape(count, -1), *dense_posterior(model, window)[1:])


def weighted_moments(states, log_weights):
    """The first four moments of every state, with their standard errors."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    powers = np.hstack([states.reshape(len(states), -1) ** power for power in (1, 2, 3, 4)])
    means = weights @ powers
    return means, np.sqrt(weights**2 @ (powers - means) ** 2)


def test_exact_draws_match_importance_sampling_where_matched_moments_do_not():
    weights = {"A": np.zeros(2), "W": np.array([[0, 2.0], [0, -1]]), "h": np.zeros(2)}
    model = random_model(0, latent=2, gated=1, channels=1, gate_noise=0.05)
    model = replace(model, **weights, init_mean=np.zeros(2), init_cov=np.eye(2))
    window, rng = np.array([[0.0], [np.nan], [0.1]]), np.random.default_rng(0)
    prior = [rng.standard_normal((400_000, 2))]
    for _ in window[1:]:
        gates = prior[-1][:, 1:] + rng.normal(0, 0.05, (400_000, 1)) > 0
        prior.append(rng.normal(model.step(prior[-1], gates), np.sqrt(model.Q)))
    prior = np.stack(prior, axis=1)
    fit = -np.nansum((prior[..., 0] - window[:, 0]) ** 2, axis=1) / (2 * model.R)
    truth, truth_error = weighted_moments(prior, fit)

    windows = np.repeat(window[None], 8000, axis=0)
    filtered, exact = sample_exactly(model, windows, 4, range(8000), rng)

    def worst(states):
        found, error = weighted_moments(states, filtered.log_evidence)
        return np.max(np.abs(found - truth) / np.hypot(error, truth_error))

    assert worst(exact) < 4 < worst(sample_states(model, windows, filtered.path, rng))


@pytest.mark.parametrize("forecaster_of", [forecaster, lambda one: partial(forecast, [one])])
def test_a_linear_forecast_follows_the_dense_predictive(forecaster_of):
    model = random_model(1, latent=3, gated=0, channels=1)
    history = simulate(model, 6, 0)
    _, mean, cov = dense_posterior(model, np.vstack([history, np.full((4, 1), np.nan)]))
    future = np.arange(6, 10) * 3
    predictive_cov = cov[np.ix_(future, future)] + model.R * np.eye(4)
    assert_gaussian_sample(
        forecaster_of(model)(history, np.empty((4, 0)), 20_000, 0)[..., 0],
        mean[future],
        predictive_cov,
    )


def test_crps_is_the_pairwise_formula():
    ensemble, truth = np.random.default_rng(0).normal(size=(7, 3)), np.arange(3.0)
    pairs = np.abs(ensemble[:, None] - ensemble).sum(axis=(0, 1)) / (7 * 6)
    expected = np.abs(ensemble - truth).mean(axis=0) - pairs / 2
    np.testing.assert_allclose(ensemble_crps(ensemble, truth), expected)


@pytest.mark.parametrize("forecaster_of", [forecaster, lambda one: partial(forecast, [one])])
def test_the_true_model_covers_at_the_nominal_rate_despite_missing_values(forecaster_of):
    model = random_model(2)
    data = simulate(model, 6000, 0)
    data[::7, 0] = np.nan
    settings = ForecastSettings(history=7, horizon=3, origins=600, members=39)
    scores = score_forecasts(forecaster_of(model), Recording([data]), settings, seed=0)
    assert (scores.coverage_se < 0.02).all()
    assert (np.abs(scores.coverage - 0.9) < 3.5 * scores.coverage_se).all()


def test_too_little_data_to_score_names_the_minimum():
    with pytest.raises(InputError, match="300 steps"):
        score_forecasts(
            forecaster(random_model(0)), Recording([np.zeros((50, 2))]), ForecastSettings(), seed=0
        )
