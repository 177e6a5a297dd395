import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="module")
def laser():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/laser.py")))


def noise_free_forecast(method, laser, origin):
    method.residual = 0
    return (method.run(origin, 1, 5)[0] - laser.TRAIN.mean()) / laser.TRAIN.std()


def test_the_autoregression_forecasts_like_statsmodels(laser):
    from statsmodels.tsa.ar_model import AutoReg

    method = laser.Autoregression(6)
    expected = AutoReg(method.series[:6400], lags=6).fit().forecast(5)
    np.testing.assert_allclose(noise_free_forecast(method, laser, 6400), expected)


def test_the_closed_loop_follows_reservoirpy(laser):
    method = laser.EchoState(0.9, 1.0, 1e-2, False, units=30)
    method.reservoir.reset()
    state, expected = method.reservoir.run(method.series[:6400, None])[-1], []
    for _ in range(5):
        expected.append(state @ method.weights + method.bias)
        state = method.reservoir.step(np.array(expected[-1:]))
    np.testing.assert_allclose(noise_free_forecast(method, laser, 6400), expected)
