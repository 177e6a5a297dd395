"""Counts: their law and evidence against exact answers, and fits of simulated neurons."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import odeint
from scipy.optimize import minimize

import palrnn
from palrnn.data.preparation import prepare
from palrnn.data.series import Series
from palrnn.fitting import plan
from palrnn.fitting.attempts import Task
from palrnn.inference.counts import Predicted, count_evidence
from palrnn.model.count_sensor import log_probabilities
from palrnn.model.links import LogLink
from palrnn.model.model import as_model
from palrnn.model.rounded_gates import Factors
from palrnn.settings.data import PrepareSettings
from palrnn.settings.sensor import SensorChoice

MEMORY, NEURONS = 0.95, 12
GRID = np.linspace(-6, 6, 601)


def cycle(rows):
    x = odeint(lambda s, _: (s[1], (1 - s[0] ** 2) * s[1] - s[0]), [2, 0], 0.1 * np.arange(rows))
    return x / x.std(axis=0)


def tiny(dispersion=0.0):
    """One linear state behind a few neurons, and 200 rows of their counts."""
    rng, Q = np.random.default_rng(0), np.array([1 - MEMORY**2])
    V, none = np.array([[MEMORY - 1, 0]]), np.empty((0, 1))
    factors = Factors(none, np.empty(0), V, Q, np.array([0.25]), np.zeros(1), np.eye(1))
    loadings, ones = np.linspace(-1, 1, NEURONS)[:, None], np.ones(NEURONS)
    own = {"O": loadings, "R": ones, "component_R": factors.R, "count_bias": 0 * ones}
    own |= {"data_mean": ones, "data_scale": 2 * ones, "data_power": ones, "data_offset": ones}
    model = replace(as_model(factors), **own, count_dispersion=dispersion * ones)
    x = [rng.normal()]
    for _ in range(199):
        x.append(MEMORY * x[-1] + rng.normal(0, np.sqrt(Q[0])))
    return model, law(np.exp(np.outer(x, loadings)), dispersion).rvs(random_state=rng)


def prepared(values):
    series = Series((values.astype(float),))
    return prepare(series, PrepareSettings(states="auto"), sensor=SensorChoice())


def law(rates, dispersion):
    if not dispersion:
        return stats.poisson(rates)
    return stats.nbinom(1 / dispersion, 1 / (1 + dispersion * rates))


def on_a_grid(model, counts):
    """The exact log evidence, and the posterior of each state."""
    rates = np.exp(np.outer(GRID, model.O))
    seen = law(rates, model.count_dispersion[0]).pmf(counts[:, None]).prod(axis=2)
    moves = stats.norm.pdf(GRID, MEMORY * GRID[:, None], np.sqrt(model.Q[0])) * (GRID[1] - GRID[0])
    belief, filtered, evidence = stats.norm.pdf(GRID) * (GRID[1] - GRID[0]), [], 0.0
    for row in seen:
        evidence += np.log(belief @ row)
        filtered.append(belief * row / (belief @ row))
        belief = filtered[-1] @ moves
    smoothed = [filtered[-1]]
    for own in filtered[-2::-1]:
        smoothed.append(own * (moves @ (smoothed[-1] / (own @ moves + 1e-300))))
    return evidence, np.array(smoothed[::-1])


@given(st.integers(0, 5000), st.floats(0.01, 5000), st.sampled_from([0, 0.01, 1.0]))
def test_the_law_is_scipys(count, rate, dispersion):
    found = log_probabilities(np.array(float(count)), np.array(rate), dispersion)
    assert found == pytest.approx(law(rate, dispersion).logpmf(count), rel=1e-3, abs=1e-4)


def test_an_estimate_maximises_the_likelihood_with_jeffreys_prior():
    rng = np.random.default_rng(0)
    link = LogLink(rng.normal(0, 0.6, (16, 2)), np.full(16, -1.0))
    counts = np.r_[rng.poisson(1.0, (4, 16)), np.zeros((1, 16))]
    counts[0, :3] = np.nan

    def loss(x, row):
        own, rates = link.loadings[row >= 0], np.exp(link.loadings @ x - 1)[row >= 0]
        prior = np.linalg.slogdet(own.T * rates @ own)[1] / 2
        return -stats.poisson.logpmf(row[row >= 0], rates).sum() - prior

    exact = [minimize(loss, [0, 0], args=(row,)).x for row in counts]
    assert_allclose(link.estimate(counts), exact, atol=0.01)


@pytest.mark.parametrize("dispersion", [0, 0.3])
def test_a_rows_probability_is_the_integral_over_its_state(dispersion):
    model, counts = tiny(dispersion)
    counts, rates = counts[:20].astype(float), np.exp(np.outer(GRID, model.O))
    states = Predicted(np.full((20, 1), 0.3), np.full((20, 1, 1), 0.5))
    seen = law(rates, dispersion).pmf(counts[:, None]).prod(axis=2)
    exact = np.log(np.trapezoid(seen * stats.norm.pdf(GRID, 0.3, np.sqrt(0.5)), GRID))
    assert_allclose(count_evidence(model.sensor, counts, states), exact, atol=0.03)


@pytest.mark.parametrize("dispersion", [0, 0.3])
def test_evidence_and_smoother_are_near_those_of_a_filter_on_a_grid(dispersion):
    model, counts = tiny(dispersion)
    evidence, posterior = on_a_grid(model, counts)
    found = palrnn.evidence(model, counts).log_evidence_per_step
    assert found == pytest.approx(evidence / len(counts), abs=0.04)
    mean = posterior @ GRID
    sd = np.sqrt(posterior @ GRID**2 - mean**2)
    smoothed = palrnn.smooth(model, counts)
    assert np.abs((smoothed.states[:, 0] - mean) / sd).mean() < 0.15
    assert_allclose(smoothed.mean[:, -1], np.exp(smoothed.states[:, 0]))
    assert np.median(smoothed.sd[:, -1] / smoothed.mean[:, -1] / sd) == pytest.approx(1, abs=0.05)


def test_a_noisy_run_has_the_moments_of_log_normal_counts(tmp_path):
    palrnn.save_model(tiny(0.3)[0], tmp_path / "m.npz")
    counts = palrnn.generate(tmp_path / "m.npz", 200_000, stochastic=True)
    assert (counts == counts.round()).all() and counts.min() == 0
    spread = np.linspace(-1, 1, NEURONS) ** 2
    mean, square = np.exp(spread / 2), np.exp(2 * spread)
    assert_allclose(counts.mean(axis=0), mean, rtol=0.06)
    assert_allclose(counts.var(axis=0), mean + 1.3 * square - mean**2, rtol=0.3)


def test_neurons_give_their_cycle_and_bands_that_hold_their_rates():
    rng = np.random.default_rng(1)
    rates = np.exp(cycle(5000) @ rng.normal(0, 0.6, (2, 30)) - 1)
    counts = rng.poisson(rates)
    fit = palrnn.fit(pd.DataFrame(counts[:4000]).add_prefix("n"))
    assert fit.dynamics == "periodic" and fit.model.n_observed == 2 and "counts" in fit.sensor[0]
    smoothed = palrnn.smooth(fit.model, counts)
    assert 0.85 < np.mean(np.abs(smoothed.mean - rates) < 1.96 * smoothed.sd) < 0.995
    found = palrnn.evidence(fit.model, counts[4000:])
    best = stats.poisson.logpmf(counts[4000:], rates[4000:]).sum(axis=1).mean()
    assert found.linear_evidence_per_step < found.log_evidence_per_step < best
    assert found.log_evidence_per_step > best - 0.3
    ahead = palrnn.forecast(fit.model, counts[:4000], horizon=100, members=200)
    assert (ahead.ensemble == ahead.ensemble.round()).all() and ahead.ensemble.min() == 0
    assert np.abs(ahead.mean - rates[4000:4100]).mean() < 0.25 * rates.mean()


@pytest.mark.parametrize(("mean", "dispersion"), [(1, 0), (30, 0.2)])
def test_one_series_gets_its_dispersion(mean, dispersion):
    rates = mean * np.exp(0.7 * cycle(4000)[:, 0])
    counts = law(rates, dispersion).rvs(random_state=0)
    model = palrnn.fit(counts, method="evidence").model
    assert model.count_dispersion[0] == pytest.approx(dispersion, abs=0.1)
    smoothed = palrnn.smooth(model, counts)
    assert np.abs(smoothed.mean[:, 0] / rates - 1).mean() < 0.2


def test_rounded_measurements_stay_gaussian(monkeypatch):
    monkeypatch.setattr(plan.Plan, "rounds", lambda _: [[Task(None)]])
    values = np.random.default_rng(0).normal(30 + 15 * cycle(3000)[:, 0], 5).round().clip(0)
    assert palrnn.fit(values).model.count_dispersion is None


def test_counts_with_rhythms_of_their_own_keep_a_state_each():
    waves = np.sin(np.arange(3000)[:, None] / np.linspace(3, 10, 8))
    data = prepared(np.random.default_rng(0).poisson(8 * np.exp(waves)))
    assert data.counts and not data.readout


def test_pixels_are_not_taken_for_neurons():
    rng = np.random.default_rng(0)
    bright = 100 + cycle(3000) @ rng.normal(0, 15, (2, 40))
    assert not prepared(rng.normal(bright, 10).round().clip(0)).counts
    assert prepared(rng.poisson(20 * np.exp(cycle(3000) @ rng.normal(0, 0.6, (2, 40))))).counts


def test_sparse_neurons_are_smoothed_though_one_is_silent_in_training():
    rng = np.random.default_rng(0)
    rates = np.exp(cycle(5000) @ rng.normal(0, 0.7, (2, 60)) - 3.3)
    counts = rng.poisson(rates)
    counts[:4900, 0] = 0
    model = palrnn.fit(counts, method="evidence").model
    assert model.count_bias is not None
    errors = (palrnn.smooth(model, counts).mean - rates)[:, 1:]
    assert np.mean(errors**2) < 0.6 * rates.var(axis=0).mean()


def test_the_evidence_of_counts_refuses_fractions():
    model, counts = tiny()
    with pytest.raises(palrnn.InputError, match="not a count"):
        palrnn.evidence(model, counts + 0.5)


@pytest.mark.parametrize("value", [-1, 2.5])
def test_what_is_no_count_is_named_when_counts_are_forced(tmp_path, value):
    table = pd.DataFrame(
        np.random.default_rng(0).poisson(3, (300, 2)), columns=["a", "b"], dtype=float
    )
    table.loc[40, "b"] = value
    table.to_csv(tmp_path / "cases.csv", index=False)
    with pytest.raises(palrnn.InputError, match=r"cases.csv.*4[12].*'b'.*not a count"):
        palrnn.fit(tmp_path / "cases.csv", sensor="counts")
