import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from palrnn.data.surrogates import amplitude_adjusted, phase_randomised

quick = settings(max_examples=25, deadline=None, derandomize=True)


def cross_spectra(values):
    spectrum = np.fft.rfft(values, axis=0)
    return spectrum[:, :, None] * spectrum[:, None].conj()


@quick
@given(st.integers(1, 60), st.integers(1, 3), st.integers(0, 99))
def test_random_phases_keep_every_cross_spectrum(rows, channels, seed):
    rng = np.random.default_rng(seed)
    values = rng.exponential(size=(rows, channels))
    found = phase_randomised(values, rng)
    np.testing.assert_allclose(cross_spectra(found), cross_spectra(values), atol=1e-9)


@quick
@given(st.integers(1, 60), st.integers(1, 3), st.floats(0, 1), st.integers(0, 99))
def test_gaps_stay_and_adjusting_keeps_the_values(rows, channels, missing, seed):
    rng = np.random.default_rng(seed)
    values = rng.exponential(size=(rows, channels))
    values[rng.random(values.shape) < missing] = np.nan
    adjusted = amplitude_adjusted(values, rng)
    np.testing.assert_array_equal(np.sort(adjusted, axis=0), np.sort(values, axis=0))
    for found in (adjusted, phase_randomised(values, rng)):
        np.testing.assert_array_equal(np.isnan(found), np.isnan(values))


def test_adjusting_keeps_correlations_in_time_and_between_channels():
    rng = np.random.default_rng(0)
    x = lfilter([1], [1, -0.8], rng.standard_normal(4003))
    values = np.c_[np.tanh(x[3:] / 2), 1000 * x[:-3]]

    def correlations(series):
        return np.corrcoef(np.c_[series[3:], series[:-3]].T)

    found = amplitude_adjusted(values, rng)
    np.testing.assert_allclose(correlations(found), correlations(values), atol=0.04)


@pytest.mark.parametrize("surrogate", [phase_randomised, amplitude_adjusted])
def test_a_nonlinear_law_is_lost(surrogate):
    x = [0.3]
    for _ in range(2000):
        x.append(4 * x[-1] * (1 - x[-1]))
    found = surrogate(np.array(x)[:, None], np.random.default_rng(0))[:, 0]
    assert abs(np.corrcoef(found[1:], found[:-1] * (1 - found[:-1]))[0, 1]) < 4 / np.sqrt(2000)
