import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from palrnn.analysis.distances import Mixture, state_space_divergence
from palrnn.analysis.spectra import hellinger_distance
from palrnn.support.errors import InputError
from palrnn.systems.simulation import simulate


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@given(st.integers(40, 300), st.integers(1, 5), st.sampled_from([1e-6, 1, 1e6]), st.booleans())
def test_a_series_is_at_distance_zero_from_itself(steps, channels, scale, awkward):
    series = scale * noise(steps, channels)
    if awkward:
        series[:, 0] = 0.1
        series[:3], series[10:20, -1] = np.nan, np.nan
    assert state_space_divergence(series, series) == 0
    assert hellinger_distance(series, series) == 0


def test_the_grid_gives_the_divergence_of_known_shares():
    reference = np.repeat([0.0, 1.0], [500, 500])[:, None]
    generated = np.repeat([0.0, 1.0, 1.5, np.nan], [600, 200, 100, 100])[:, None]
    exact = 0.5 * np.log(0.5 / 0.6) + 0.5 * np.log(0.5 / 0.2)
    assert state_space_divergence(reference, generated) == pytest.approx(exact, abs=1e-5)


def test_the_mixture_gives_the_divergence_of_two_gaussians():
    mixture = Mixture(noise(5_000, 1))
    exact = 0.5 / (1 + mixture.bandwidth**2)
    assert mixture.divergence(noise(5_000, 1, seed=1) + 1) == pytest.approx(exact, abs=0.12)


@pytest.mark.parametrize("name", ["lorenz63", "lorenz96"])
def test_the_mixture_tells_an_attractor_from_noise_of_its_covariance(name):
    truth, other = (simulate(name, 20_000, 0, 0, seed) for seed in (0, 1))
    cloud = np.random.default_rng(0).multivariate_normal(truth.mean(0), np.cov(truth.T), 20_000)
    mixture = Mixture(truth)
    assert mixture.divergence(cloud) > mixture.divergence(other) + 1


@pytest.mark.parametrize("estimator", ["grid", "mixture"])
def test_a_series_that_diverges_after_a_tenth_scores_badly(estimator):
    truth = simulate("lorenz63", 20_000, 0, 0, 0)
    generated = truth.copy()
    generated[2_000:] = np.nan
    assert state_space_divergence(truth, generated, estimator=estimator) > np.log(10)
    assert hellinger_distance(truth, generated) == 1


@pytest.mark.parametrize("trials", [1, 100])
def test_hellinger_distance_of_an_autoregression_from_white_noise(trials):
    power = 1 / np.abs(1 - 0.8 * np.exp(-1j * np.linspace(0, np.pi, 10_000))) ** 2
    exact = np.sqrt(1 - np.sqrt(power / power.sum() / power.size).sum())
    red = np.split(lfilter([1], [1, -0.8], noise(40_000, 2), axis=0), trials)
    found = hellinger_distance(red, 5 + 3 * noise(30_000, 2, seed=1), smoothing=0.005)
    assert found == pytest.approx(exact, abs=0.01)


def test_gaps_barely_change_a_smooth_spectrum():
    truth = simulate("lorenz63", 5_000, 0, 0, 0)
    holed = np.where(np.random.default_rng(0).random(truth.shape) < 0.1, np.nan, truth)
    assert hellinger_distance(holed, truth) < 0.01


def test_impossible_comparisons_are_refused():
    with pytest.raises(InputError, match="shapes"):
        state_space_divergence(noise(50, 2), noise(50, 3))
    with pytest.raises(InputError, match="needs 10 steps"):
        state_space_divergence(noise(5, 2), noise(50, 2))
    with pytest.raises(InputError, match="too large"):
        state_space_divergence(noise(50, 20), noise(50, 20), estimator="grid")
