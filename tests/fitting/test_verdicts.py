"""Recordings on which a fit or its verdict can easily go wrong, each with the right answer."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint
from scipy.signal import lfilter

import palrnn
from palrnn.fitting import plan, search
from palrnn.fitting.attempts import Task


def noisy(values, share):
    return np.random.default_rng(0).normal(values, share * values.std(axis=0))


def lorenz(s, _):
    return 10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]


@pytest.fixture
def only_linear(monkeypatch):
    monkeypatch.setattr(plan.Plan, "rounds", lambda _: [[Task(None)]])


def test_the_order_of_the_columns_changes_nothing():
    """This orbit begins beside a focus, and so stays on one wing for a third of its length."""
    values = noisy(odeint(lorenz, [-8, -7, 27], 0.01 * np.arange(5000), rtol=1e-10), 0.05)
    first, second = (palrnn.fit(values[:, order], dt=0.01) for order in ([0, 1, 2], [2, 0, 1]))
    assert (first.quality, first.dynamics, first.states) == ("good", "chaotic", 3)
    assert first.lyapunov[0] == pytest.approx(0.906, rel=0.1)
    assert second.loss == pytest.approx(first.loss, rel=1e-6)
    np.testing.assert_allclose(second.model.R, first.model.R[[2, 0, 1]], rtol=1e-6)


def test_transients_are_judged_from_their_own_starts():
    starts, times = np.random.default_rng(0).uniform(-1.8, 1.8, (20, 2)), 0.1 * np.arange(250)
    wells = [odeint(lambda s, _: (s[1], s[0] - s[0] ** 3 - 0.3 * s[1]), s, times) for s in starts]
    trials = list(np.random.default_rng(1).normal(wells, 0.03))
    result = palrnn.fit(trials, method="evidence")
    assert (result.quality, result.dynamics) == ("good", "fixed point")
    assert "drift" not in [one.kind for one in result.warnings]
    points = [p for p in palrnn.regions(result.model).fixed_points if abs(p.position[0]) < 1.5]
    found = sorted((round(p.position[0]), p.stable) for p in points)
    assert found == [(-1, True), (0, False), (1, True)]
    assert palrnn.evaluate(result.model, trials, steps=5000).long_runs == "good"


def test_chaos_is_not_taken_for_linear_when_only_the_linear_model_is_tried(only_linear):
    values = odeint(lorenz, [-8, -7, 30], 0.05 * np.arange(6000), rtol=1e-8)[:, 2]
    result = palrnn.fit(noisy(values, 0.01))
    assert (result.quality, result.forecasts) == ("poor", "worse")
    assert "only_linear" not in [one.kind for one in result.warnings]


def test_a_response_after_a_dead_time_is_learned(only_linear):
    push = np.repeat(np.random.default_rng(0).normal(size=200), 20)
    response = lfilter([0] * 25 + [0.1], [1, -0.9], push)
    table = pd.DataFrame({"y": noisy(response, 0.03), "u": push})
    result = palrnn.fit(table[:3000], inputs="u")
    run = palrnn.generate(result.model, inputs=table[["u"]][3000:], after=table[:3000])
    assert np.std(run[:, 0] - response[3000:]) < 0.03 * response.std()
    assert result.quality != "poor"


def test_the_band_of_a_ramp_holds(only_linear):
    values = np.random.default_rng(0).normal(np.arange(600.0))
    band = palrnn.forecast(palrnn.fit(values[:500]).model, values[:500], horizon=100, level=0.95)
    assert np.mean((band.lower[:, 0] < values[500:]) & (values[500:] < band.upper[:, 0])) > 0.85
    assert (band.upper - band.lower).max() < 30


def test_a_search_that_is_cut_short_never_chooses_better(monkeypatch):
    x = [0.3]
    for _ in range(600):
        x.append(1 - 1.8 * abs(x[-1]))
    searches, run = [], search._Search.run
    monkeypatch.setattr(search._Search, "run", lambda *a: searches.append(a[0]) or run(*a))
    monkeypatch.setattr(search._Search, "_is_final", lambda _: False)
    for attempts in (1, 3, 99):
        monkeypatch.setattr(
            search._Clock, "has_passed", lambda _, most=attempts: len(searches[-1].tried) >= most
        )
        palrnn.fit(noisy(np.array(x), 0.02), method="evidence")
    counts, scores = zip(*((len(one.tried), one.best.score) for one in searches), strict=True)
    assert counts[0] < counts[1] < counts[2] and scores[0] >= scores[1] >= scores[2]
