import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from palrnn.data.time_scale import autocorrelation, time_scale


def noise(rows, channels=1, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, channels))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(12, 400), st.floats(0.02, 0.5), st.floats(0, 0.3))
def test_a_noisy_sine_with_gaps_shows_its_period_and_noise(period, sd, missing):
    values = np.sin(2 * np.pi * np.arange(20_000) / period)[:, None] + sd * noise(20_000)
    values[np.random.default_rng(1).random(values.shape) < missing] = np.nan
    found = time_scale([values[:9_000], values[9_000:]])
    assert found.is_periodic and not found.is_map
    assert found.period == pytest.approx(period, rel=0.05)
    assert found.noise == pytest.approx(sd**2, rel=0.15)


def test_the_period_of_a_pulse_train_is_the_beat_and_not_the_pulse():
    beats = np.cumsum(683 + 10 * noise(60)[:, 0])
    since = np.arange(40_000)[:, None] - beats
    values = np.exp(-((since / 8) ** 2)) + 0.25 * np.exp(-(((since - 200) / 40) ** 2))
    assert time_scale([values.sum(axis=1, keepdims=True)]).period == pytest.approx(683, rel=0.03)


def test_coloured_noise_has_its_correlation_time_and_no_period():
    found = time_scale([lfilter([1], [1, -np.exp(-1 / 20)], noise(100_000), axis=0)])
    assert not found.is_periodic and not found.is_map
    assert found.correlation_time == pytest.approx(20, rel=0.15)


def test_a_map_and_white_noise_are_not_flows():
    orbit = [0.3]
    for _ in range(2_000):
        orbit.append(3.9 * orbit[-1] * (1 - orbit[-1]))
    assert time_scale([np.array(orbit)[:, None]]).is_map
    assert time_scale([noise(2_000, 3)]).is_map


def test_the_autocorrelation_is_the_mean_over_observed_pairs():
    values = noise(50)
    values[[3, 17]] = np.nan
    centred = values[:, 0] - np.nanmean(values)
    direct = [np.nanmean(centred[lag:] * centred[: 50 - lag]) for lag in range(5)]
    assert autocorrelation([values], 5)[:, 0] == pytest.approx(np.array(direct) / direct[0])


def test_a_slow_drift_does_not_hide_the_rhythm():
    drift = lfilter([1], [1, -0.9998], 0.1 * noise(40_000), axis=0)
    values = drift + np.sin(2 * np.pi * np.arange(40_000) / 90)[:, None]
    assert time_scale([values]).period == pytest.approx(90, rel=0.03)
