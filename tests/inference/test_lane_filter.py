"""The extended filter: its definition against exact answers, and its kernels against that."""

from dataclasses import replace

import numpy as np
import pytest
from factories import random_factors, simulate_factors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from palrnn.inference.forecast import forecast
from palrnn.inference.lane_definition import filter_window
from palrnn.inference.lane_evidence import (
    filter_in_lanes,
    lane_evidence,
    linearize,
    linearize_noise,
    matrix_steps,
    scale_noise,
)
from palrnn.support.errors import InputError


def spoiled(values, seed):
    """With single values missing, a gap in all channels, and outliers."""
    rng = np.random.default_rng(seed)
    values = values + 8 * rng.normal(size=values.shape) * (rng.random(values.shape) < 0.04)
    values[rng.random(values.shape) < 0.1] = np.nan
    values[len(values) // 2 :][:3] = np.nan
    return values


def assert_close(actual, expected, share):
    assert_allclose(actual, expected, rtol=0, atol=share * np.abs(expected).max(initial=1e-6))


def joint_law(factors, steps):
    """The mean and covariance of all of a linear model's values, with no filter."""
    d, N = factors.n_states, factors.n_channels
    F, drive = np.eye(d) + factors.V[:, :d], factors.V[:, -1]
    powers = [np.linalg.matrix_power(F, t) for t in range(steps)]
    response = np.block(
        [[powers[t - s][:N] * (s <= t) for s in range(steps)] for t in range(steps)]
    )
    shocks = np.diag(np.tile(factors.Q, steps))
    shocks[:d, :d] = factors.init_cov
    mean = response @ np.r_[factors.init_mean, np.tile(drive, steps - 1)]
    return mean, response @ shocks @ response.T + np.diag(np.tile(factors.R, steps))


def test_without_gates_the_evidence_is_the_exact_gaussian_density():
    factors = random_factors(0, gates=0)
    values = simulate_factors(factors, 30, 1)
    values[4, 0] = values[10:13] = np.nan
    mean, covariance = joint_law(factors, 30)
    seen = ~np.isnan(values.ravel())
    exact = multivariate_normal(mean[seen], covariance[seen][:, seen]).logpdf(values.ravel()[seen])
    assert lane_evidence(factors, [values])[0] == pytest.approx(exact, rel=1e-11)
    assert filter_window(factors, values).log_evidence == pytest.approx(exact, rel=1e-11)


def test_score_and_matrix_are_those_of_autograd_with_the_gains_held_fixed():
    import torch

    factors, rng = random_factors(2, inputs=1), np.random.default_rng(0)
    inputs = rng.normal(size=(15, 1))
    values = spoiled(simulate_factors(factors, 15, 3, inputs), 4)
    values[3, 0] = 9.0
    theta = torch.tensor(factors.theta, requires_grad=True)
    U, b, V = theta[:20].reshape(5, 4), theta[20:25], theta[25:].reshape(3, 10)

    def step(x, u):
        a = U @ torch.cat([x, u]) + b
        g = torch.where(a > 1, a, torch.where(a < -1, 0, (a + 1) ** 2 / 4))
        return x + V @ torch.cat([g, x, u, torch.ones(1)])

    x, cov = torch.tensor(factors.init_mean) + 0 * theta[0], torch.tensor(factors.init_cov)
    total, matrix = 0, 0
    for row, u in zip(values, torch.tensor(inputs), strict=True):
        for c in np.flatnonzero(~np.isnan(row)):
            spread = cov[c, c] + factors.R[c]
            z = (row[c] - x[c]) / spread.sqrt()
            total -= torch.nn.functional.huber_loss(z, 0 * z, delta=4.0)
            total -= torch.log(2 * np.pi * spread) / 2
            trust = min(1, 4 / abs(z.item()))
            (slope,) = torch.autograd.grad(z, theta, retain_graph=True)
            matrix += trust * torch.outer(slope, slope)
            gain = cov[c] / (cov[c, c] + factors.R[c] / trust)
            x, cov = x + gain * (row[c] - x[c]), cov - torch.outer(gain, cov[c])
        F = torch.autograd.functional.jacobian(step, (x, u))[0]
        x, cov = step(x, u), F @ cov @ F.T + torch.diag(torch.tensor(factors.Q))
    (score,) = torch.autograd.grad(total, theta)
    for result, share in [
        (filter_window(factors, values, inputs), 1e-10),
        (linearize(factors, [values], [inputs], stride=1), 1e-5),
    ]:
        assert result.log_evidence == pytest.approx(total.item(), rel=1e-11)
        assert_close(result.score, score.numpy(), share)
        assert_close(result.matrix, matrix.numpy(), share)


@given(
    seed=st.integers(0, 1000),
    channels=st.integers(1, 4),
    hidden=st.integers(0, 3),
    gates=st.sampled_from([0, 1, 7, 16, 35]),
    n_inputs=st.integers(0, 2),
    stride=st.sampled_from([1, 3, 8]),
    extra=st.sampled_from([0, 1, 8]),
)
def test_kernels_match_the_definition(seed, channels, hidden, gates, n_inputs, stride, extra):
    factors = random_factors(seed, channels + hidden, gates, channels, n_inputs)
    rng = np.random.default_rng(seed)
    lengths = rng.permutation([70, *rng.integers(64, 90, extra), *rng.integers(1, 9, extra)])
    inputs = [rng.normal(size=(length, n_inputs)) for length in lengths]
    windows = [spoiled(rng.normal(0, 0.5, (length, channels)), length) for length in lengths]
    marks = matrix_steps(max(lengths), stride)
    plain = [filter_window(factors, *pair, marks) for pair in zip(windows, inputs, strict=True)]

    evidence = [one.log_evidence for one in plain]
    assert_allclose(lane_evidence(factors, windows, inputs), evidence, rtol=1e-9, atol=1e-12)
    for run, one in zip(filter_in_lanes(factors, windows, inputs), plain, strict=True):
        assert_close(run.means, one.means, 1e-9)
        assert_close(run.variances, one.variances, 1e-9)
    score, matrix = sum(one.score for one in plain), stride * sum(one.matrix for one in plain)
    for only_V, first in [(False, 0), (True, -factors.V.size)]:
        result = linearize(factors, windows, inputs, stride=stride, only_V=only_V, precise=only_V)
        assert result.log_evidence == pytest.approx(sum(evidence), rel=1e-9)
        assert result.count == sum(np.isfinite(window).sum() for window in windows)
        assert_close(result.score, score[first:], 3e-5)
        assert_close(result.matrix, matrix[first:, first:], 3e-5)


def test_innovations_give_the_evidence_and_the_prediction_continues_the_filter():
    factors = random_factors(1)
    values = simulate_factors(factors, 600, 0)
    values[7, 1], values[90, 0] = np.nan, 20
    whole, first = (
        filter_in_lanes(factors, [values])[0],
        filter_in_lanes(factors, [values[:300]])[0],
    )
    assert whole.increments.sum() == pytest.approx(lane_evidence(factors, [values])[0])
    later = replace(factors, init_mean=first.prediction.mean, init_cov=first.prediction.cov)
    assert_close(filter_in_lanes(later, [values[300:]])[0].means, whole.means[300:], 1e-12)


def test_a_long_gap_in_an_unstable_model_restarts_the_filter():
    factors = random_factors(3, states=2)
    factors = replace(factors, V=factors.V + 2.5 * np.eye(2, 8, 5))
    values = np.random.default_rng(0).normal(0, 0.3, (1500, 2))
    values[20:1480] = np.nan
    result, plain = linearize(factors, [values], stride=1), filter_window(factors, values)
    assert -1e4 < result.log_evidence == pytest.approx(plain.log_evidence, rel=1e-9)
    assert_close(result.score, plain.score, 1e-4)


def test_the_matrix_sees_data_whose_gaps_have_the_period_of_the_stride():
    factors = random_factors(4)
    windows = [simulate_factors(factors, 400, seed) for seed in range(8)]
    for window in windows:
        window[::2] = np.nan
    full, thinned = (np.trace(linearize(factors, windows, stride=s).matrix) for s in (1, 8))
    assert thinned == pytest.approx(full, rel=0.2)


def test_noise_score_and_fisher_matrix_are_those_of_the_gaussian_law():
    factors, steps, count = random_factors(5, states=2, gates=0), 12, 4000
    mean, covariance = joint_law(factors, steps)
    draws = np.random.default_rng(0).multivariate_normal(mean, covariance, count)
    changes = [
        np.linalg.solve(covariance, joint_law(scale_noise(factors, shift), steps)[1] - covariance)
        for shift in np.log(2) * np.eye(4)
    ]
    fisher = np.einsum("aij,bji->ab", changes, changes) / 2
    parts = [linearize_noise(factors, part.reshape(-1, steps, 2)) for part in np.split(draws, 20)]
    estimates = np.array([part.matrix for part in parts]) * 20 / count
    error = estimates.std(axis=0, ddof=1) / np.sqrt(20)
    assert (np.abs(estimates.mean(axis=0) - fisher) < 4 * error + 1e-3 * np.abs(fisher)).all()
    centred = (draws[:10] - mean) / 2  # No outliers, so that the loss is Gaussian.
    scatter = np.linalg.solve(covariance, centred.T @ centred) - 10 * np.eye(len(mean))
    score = linearize_noise(factors, (mean + centred).reshape(-1, steps, 2)).score
    assert_close(score, np.einsum("aij,ji->a", changes, scatter) / 2, 1e-4)


@pytest.mark.parametrize("scale", [1e200, np.nan])
def test_overflow_gives_minus_infinity(scale):
    factors = random_factors(6)
    windows = [simulate_factors(factors, 50, 0)]
    broken = factors.with_theta(scale * factors.theta)
    assert lane_evidence(broken, windows)[0] == -np.inf
    for result in (linearize(broken, windows), linearize_noise(broken, windows)):
        assert result.log_evidence == -np.inf
        assert not result.score.any() and not result.matrix.any()


def test_data_of_the_wrong_shape_are_refused():
    with pytest.raises(InputError, match="2 channels"):
        lane_evidence(random_factors(0), [np.zeros((5, 3))])
    with pytest.raises(InputError, match="1 inputs"):
        lane_evidence(random_factors(0, inputs=1), [np.zeros((5, 2))])


def test_a_linear_models_forecast_has_the_exact_conditional_law():
    factors, members = random_factors(7, gates=0), 20_000
    history, (mean, cov) = simulate_factors(factors, 6, 0), joint_law(factors, 9)
    gain = np.linalg.solve(cov[:12, :12], cov[:12, 12:]).T
    centre = mean[12:] + gain @ (history.ravel() - mean[:12])
    root = np.linalg.cholesky(cov[12:, 12:] - gain @ cov[:12, 12:])
    ensemble = forecast([factors], history, np.empty((3, 0)), members, 0).reshape(members, 6)
    white = np.linalg.solve(root, (ensemble - centre).T)
    assert np.abs(white.mean(axis=1)).max() < 4 / np.sqrt(members)
    assert np.abs(np.cov(white) - np.eye(6)).max() < 4 * np.sqrt(2 / members)
