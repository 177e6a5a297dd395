import numpy as np
import pytest
from factories import random_model, simulate
from oracles import dense_posterior

from palrnn.inference.forecast import ensemble_crps, forecast, score_forecasts
from palrnn.inference.smoothing import sample_states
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


def test_a_linear_forecast_follows_the_dense_predictive():
    model = random_model(1, latent=3, gated=0, channels=1)
    history = simulate(model, 6, 0)
    _, mean, cov = dense_posterior(model, np.vstack([history, np.full((4, 1), np.nan)]))
    future = np.arange(6, 10) * 3
    predictive_cov = cov[np.ix_(future, future)] + model.R * np.eye(4)
    assert_gaussian_sample(
        forecast(model, history, 4, 20_000, 0)[..., 0], mean[future], predictive_cov
    )


def test_crps_is_the_pairwise_formula():
    ensemble, truth = np.random.default_rng(0).normal(size=(7, 3)), np.arange(3.0)
    pairs = np.abs(ensemble[:, None] - ensemble).sum(axis=(0, 1)) / (7 * 6)
    expected = np.abs(ensemble - truth).mean(axis=0) - pairs / 2
    np.testing.assert_allclose(ensemble_crps(ensemble, truth), expected)


def test_the_true_model_covers_at_the_nominal_rate_despite_missing_values():
    model = random_model(2)
    data = simulate(model, 6000, 0)
    data[::7, 0] = np.nan
    settings = ForecastSettings(history=7, horizon=3, origins=600, members=39)
    scores = score_forecasts(model, [data], settings, seed=0)
    assert (scores.coverage_se < 0.02).all()
    assert (np.abs(scores.coverage - 0.9) < 3.5 * scores.coverage_se).all()


def test_too_little_data_to_score_names_the_minimum():
    with pytest.raises(InputError, match="300 steps"):
        score_forecasts(random_model(0), [np.zeros((50, 2))], ForecastSettings(), seed=0)
