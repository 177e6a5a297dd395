import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from palrnn.data.factor_analysis import factor_analysis
from palrnn.data.inputs import input_lead
from palrnn.model.matrix_sensor import MatrixSensor


def mixed(count, channels, noise, seed=0, rows=1500):
    rng = np.random.default_rng(seed)
    states = np.sin(np.outer(np.arange(rows), 0.05 * np.sqrt(np.arange(2, count + 2))))
    values = states @ rng.normal(size=(count, channels)) + noise(rng.normal(size=(rows, channels)))
    return (values - values.mean(axis=0)) / values.std(axis=0)


NOISES = {
    "none": lambda draws: 0 * draws,
    "white": lambda draws: 0.3 * draws,
    "slow": lambda draws: lfilter([0.1], [1, -0.9], draws, axis=0),
    "uneven": lambda draws: draws * np.geomspace(0.02, 5, draws.shape[1]),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("count", [1, 4])
def test_the_number_of_states_is_found_under_any_noise(count, noise):
    assert factor_analysis([mixed(count, 60, NOISES[noise])])[0].n_observed == count


def test_channels_that_each_have_a_life_of_their_own_are_left_alone_unless_asked():
    values = mixed(10, 10, NOISES["none"])
    assert factor_analysis([values]) is None
    forced, lost = factor_analysis([values], most=2)
    assert forced.n_observed == 2 and lost > 0.2


@given(st.integers(0, 1000))
def test_a_row_with_gaps_gets_its_weighted_least_squares_estimate(seed):
    rng = np.random.default_rng(seed)
    components, rows = (
        MatrixSensor(rng.normal(size=(30, 3)), rng.uniform(0.5, 2, 30)),
        rng.normal(size=(3, 30)),
    )
    rows[1, :5], rows[2, 2:] = np.nan, np.nan
    found, weights = components.summarise(rows), components.R**-0.5
    for row, estimate in zip(rows[:2], found, strict=False):
        seen = ~np.isnan(row)
        expected = np.linalg.lstsq((components.O.T * weights).T[seen], (row * weights)[seen])[0]
        assert_allclose(estimate, expected, atol=1e-7)
    assert np.isnan(found[2]).all()


def test_noisy_estimates_and_the_rest_of_the_noise_add_up_to_each_channels_noise():
    rng, draws = np.random.default_rng(0), 20_000
    components = MatrixSensor(rng.normal(size=(5, 2)), rng.uniform(0.5, 2, 5))
    estimates = components.summarise(rng.normal(0, np.sqrt(components.R), (draws, 5)))
    whitened = components.expand(estimates, rng) / np.sqrt(components.R)
    assert_allclose(np.cov(whitened.T), np.eye(5), atol=4 * np.sqrt(2 / draws))


def test_nothing_is_as_large_as_channels_by_channels():
    values = mixed(2, 3000, NOISES["white"], rows=100)
    tracemalloc.start()
    factor_analysis([values], most=2)[0].rest_evidence(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 3000**2 / 2


@pytest.mark.parametrize("lead", [0, 1])
def test_the_row_in_which_an_input_shows_is_found(lead):
    u, noise = np.random.default_rng(0).normal(size=(2, 500, 1))
    x = lfilter([lead, 1 - lead], [1, -0.8], u, axis=0) + 0.3 * noise
    assert input_lead([x], [u]) == lead
