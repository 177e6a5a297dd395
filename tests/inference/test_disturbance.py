"""Coloured noise, drift and hum, against a dense Gaussian that is built without any filter."""

from dataclasses import replace

import numpy as np
import pytest
from factories import random_factors, simulate_factors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from scipy.stats import multivariate_normal

import palrnn
from palrnn.inference.filter import _filtered
from palrnn.inference.lane_evidence import (
    filter_in_lanes,
    lane_evidence,
    linearize,
    linearize_noise,
    noise_logs,
    scale_noise,
)
from palrnn.model.disturbance import Colour, Disturbance, Drift, Hum
from palrnn.model.model import as_model
from palrnn.support.files import read_arrays, write_arrays

STEPS = 24
TIMES = np.arange(STEPS)
SOONER, LAGS = np.minimum.outer(TIMES, TIMES), np.abs(np.subtract.outer(TIMES, TIMES))
PARTS = {
    "colour": Colour(np.array([0.8, -0.4]), np.array([0.05, 0.02])),
    "drift": Drift(
        np.array([[0.01, 1e-4], [0.02, 3e-4]]),
        np.array([[0.3, 0.002], [0.1, 0.004]]),
        np.array([0.5, 0.9]),
        np.array(3.0),
    ),
    "hum": Hum(np.array(5.3), np.array([0.001, 0.003]), np.array([0.2, 0.1])),
}
CHOICES = [["colour"], ["drift"], ["hum"], list(PARTS)]


def covariance_of(name, channel):
    """From the textbook formulas of each process."""
    part = PARTS[name]
    if name == "hum":
        size = part.power[channel] + part.steps[channel] * SOONER
        return size * np.cos(2 * np.pi * LAGS / part.period)
    if name == "drift":
        (walk, bend), (level, slope) = part.steps[channel], part.starts[channel]
        pushes = np.maximum(np.subtract.outer(TIMES, TIMES) - 1, 0)
        return level + slope * np.outer(TIMES, TIMES) + walk * SOONER + bend * pushes @ pushes.T
    first, second = part.partials
    correlations = [1, first]
    for _ in TIMES[2:]:
        correlations.append(first * (1 - second) * correlations[-1] + second * correlations[-2])
    return toeplitz(correlations) * part.steps[channel] / (1 - first**2) / (1 - second**2)


def law(factors, names, values):
    """The means and covariances of the signal, and of all that is measured."""
    F, drive = np.eye(3) + factors.V[:, :3], factors.V[:, -1]
    powers = [np.linalg.matrix_power(F, t)[:2] for t in TIMES]
    response = np.block([[powers[abs(t - s)] * (s <= t) for s in TIMES] for t in TIMES])
    shocks = np.diag(np.tile(factors.Q, STEPS))
    shocks[:3, :3] = factors.init_cov
    mean = response @ np.r_[factors.init_mean, np.tile(drive, STEPS - 1)]
    signal = response @ shocks @ response.T
    whole = signal + np.diag(np.tile(factors.R, STEPS))
    for name in names:
        for channel in range(2):
            whole[channel::2, channel::2] += covariance_of(name, channel)
    level = ("drift" in names) * PARTS["drift"].share * values[:3].mean(axis=0)
    return mean, signal, mean + np.tile(level, STEPS), whole


def example(names, gates=0, seed=0):
    factors = random_factors(seed, gates=gates)
    values = 0.7 * simulate_factors(factors, STEPS, 1)
    values[4, 0] = values[10:13] = np.nan
    return replace(factors, disturbance=Disturbance(tuple(PARTS[n] for n in names))), values


@pytest.mark.parametrize("names", CHOICES, ids="+".join)
def test_both_filters_give_the_exact_density(names):
    factors, values = example(names)
    *_, mean, whole = law(factors, names, values)
    seen = ~np.isnan(values.ravel())
    exact = multivariate_normal(mean[seen], whole[seen][:, seen]).logpdf(values.ravel()[seen])
    assert lane_evidence(factors, [values])[0] == pytest.approx(exact, rel=1e-9)
    assert _filtered(factors, values).increments.sum() == pytest.approx(exact, rel=1e-9)


@pytest.mark.parametrize("names", CHOICES, ids="+".join)
def test_the_smoother_gives_the_exact_signal(names):
    factors, values = example(names)
    mean, signal, measured, whole = law(factors, names, values)
    seen = ~np.isnan(values.ravel())
    gain = np.linalg.solve(whole[seen][:, seen], signal[seen]).T
    result = palrnn.smooth(as_model(factors), values)
    assert_allclose(result.mean.ravel(), mean + gain @ (values.ravel() - measured)[seen], atol=1e-8)
    assert_allclose(result.sd.ravel() ** 2, np.diag(signal - gain @ signal[seen]), atol=1e-8)
    assert (result.baseline is None) == (names == ["colour"])


def test_a_forecast_has_the_exact_mean_and_spread():
    factors, values = example(list(PARTS))
    values[-6:] = np.nan
    *_, mean, whole = law(factors, list(PARTS), values)
    seen = ~np.isnan(values.ravel())
    gain = np.linalg.solve(whole[seen][:, seen], whole[seen]).T
    expected = (mean + gain @ (values.ravel() - mean)[seen])[-12:]
    sd = np.sqrt(np.diag(whole - gain @ whole[seen])[-12:])
    result = palrnn.forecast(as_model(factors), values[:-6], horizon=6, members=20_000)
    assert_allclose((result.mean.ravel() - expected) / sd, 0, atol=0.04)
    assert_allclose(result.ensemble.std(axis=0).ravel(), sd, rtol=0.03)


def test_the_score_is_the_slope_of_the_evidence_where_gains_do_not_depend_on_the_weight():
    factors, values = example(list(PARTS))
    score = linearize(factors, [values], stride=1).score.reshape(factors.V.shape)
    for state in range(3):
        step = np.zeros(factors.V.shape)
        step[state, -1] = 1e-5
        up, down = (
            lane_evidence(replace(factors, V=factors.V + s), [values])[0] for s in (step, -step)
        )
        assert score[state, -1] == pytest.approx((up - down) / 2e-5, rel=1e-3, abs=1e-4)


def test_the_noise_has_the_score_of_each_parameter():
    factors, values = example(list(PARTS), gates=4)
    steps = 1e-4 * np.eye(len(noise_logs(factors)))
    up, down = (
        np.array([lane_evidence(scale_noise(factors, s), [values])[0] for s in own])
        for own in (steps, -steps)
    )
    assert len(steps) == 3 + 2 + 4 + 4 + 2
    assert_allclose(linearize_noise(factors, [values]).score, (up - down) / 2e-4, atol=1e-3)


@given(st.integers(0, 999))
def test_a_disturbance_of_no_size_changes_neither_the_states_nor_the_weights_matrix(seed):
    factors, values = example(["hum"], gates=5, seed=seed)
    silent = Disturbance((Hum(np.array(5.3), np.full(2, 1e-14), np.full(2, 1e-14)),))
    pair = [replace(factors, disturbance=own) for own in (None, silent)]
    assert_allclose(*(filter_in_lanes(one, [values])[0].means for one in pair), atol=1e-8)
    plain, joint = (linearize(one, [values], stride=1).matrix for one in pair)
    assert_allclose(joint, plain, atol=1e-4 * np.abs(plain).max())


def test_a_draw_of_coloured_noise_has_its_covariance():
    noise = Disturbance((PARTS["colour"],)).coloured_noise(200_000, np.random.default_rng(0))[:, 1]
    found = [np.mean(noise[lag:] * noise[: len(noise) - lag]) for lag in range(4)]
    assert_allclose(found, covariance_of("colour", 1)[0, :4], atol=0.002)


def test_the_file_keeps_the_sensor_and_refuses_a_damaged_one(tmp_path):
    factors, values = example(list(PARTS), gates=3)
    palrnn.save_model(replace(as_model(factors), members=(factors,)), path := tmp_path / "m.npz")
    for one in palrnn.load_model(path).ensemble():
        assert lane_evidence(one.factors, [values]) == lane_evidence(factors, [values])
    stored = read_arrays(path)
    assert stored["format_version"] == 3
    write_arrays(path, stored | {"sensor_hum2_power": np.ones(3)})
    with pytest.raises(palrnn.InputError, match=r"sensor_hum2_power must be positive, with"):
        palrnn.load_model(path)
