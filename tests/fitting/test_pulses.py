import numpy as np
import pytest
from scipy.signal import find_peaks

import palrnn
from palrnn.data.preparation import prepare
from palrnn.fitting.attempts import Problem
from palrnn.fitting.pulses import fallback
from palrnn.fitting.pulses.beats import find_beats
from palrnn.fitting.pulses.model import pulse_model
from palrnn.model.model import as_model
from palrnn.settings.data import PrepareSettings
from palrnn.systems.simulation import simulate


def pulse(time):
    return 3 * np.exp(-((time / 0.02) ** 2)) + np.exp(-(((time - 0.3) / 0.08) ** 2))


def pulses(period, sign=1, seed=0):
    rng = np.random.default_rng(seed)
    beats = np.cumsum(rng.normal(1, 0.05, 60))
    time = np.arange(0, beats[-1], 1 / period)
    values = sign * pulse(time[:, None] - beats).sum(axis=1) + np.sin(0.9 * time)
    return rng.normal(values, 0.05)[:, None], period * np.diff(beats).mean()


def problem(values):
    return Problem(prepare(palrnn.read(values), PrepareSettings()), None)


@pytest.mark.parametrize(("period", "sign"), [(70, 1), (200, -1), (683, 1)])
def test_the_model_beats_at_the_true_rate_with_the_true_shape(period, sign):
    values, interval = pulses(period, sign)
    model = as_model(pulse_model(find_beats([values]), np.array([0.05**2])))
    run = sign * palrnn.generate(model, 12 * period)[:, 0]
    peaks = find_peaks(run, prominence=2)[0]
    assert np.diff(peaks).mean() == pytest.approx(interval, rel=0.02)
    lags = np.arange(-period // 4, period * 3 // 4)
    assert np.corrcoef(run[peaks[3] + lags], pulse(lags / period))[0, 1] > 0.95
    assert np.abs(palrnn.generate(model, 100 * period, stochastic=True)).max() < 10


def test_a_search_that_finds_no_beat_ends_with_the_mean_beat_and_says_so():
    result = palrnn.fit(pulses(200)[0], budget=1e-9, calibration=0)
    assert (result.method, result.dynamics) == ("pulses", "periodic")
    assert result.warnings[0].kind == "mean_beat"


def test_noise_and_smooth_chaos_are_no_trains_of_pulses():
    assert fallback.pulse_train(problem(np.random.default_rng(0).normal(size=(5_000, 1)))) is None
    assert fallback.pulse_train(problem(simulate("lorenz63", 5_000, 0, 0.1, 0)[:, :1])) is None
