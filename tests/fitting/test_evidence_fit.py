from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from palrnn.analysis.exponents import free_run
from palrnn.analysis.runs import run_orbit
from palrnn.data.recording import Recording
from palrnn.data.windows import lane_windows
from palrnn.fitting.evidence import repairs
from palrnn.fitting.evidence.ascent import Point, ascend, moved_by
from palrnn.fitting.evidence.attempt import fit_evidence
from palrnn.fitting.evidence.finish import as_twin, narrowed
from palrnn.fitting.evidence.growth import grown
from palrnn.fitting.evidence.noise import NoiseLimits, fit_noise
from palrnn.fitting.evidence.prior import Prior
from palrnn.inference.lane_evidence import lane_evidence
from palrnn.model.rounded_gates import Factors
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence_fit import EvidenceFitSettings


def random_factors(seed, d=2, P=5):
    rng = np.random.default_rng(seed)
    U = rng.normal(size=(P, d)) * 2 ** rng.uniform(-3, 1, (P, 1))
    V = rng.normal(size=(d, P + d + 1))
    factors = Factors(U, rng.normal(size=P), V, np.ones(d), np.ones(d), np.zeros(d), np.eye(d))
    return factors, rng.normal(size=(300, d))


def linear(matrix, Q=1e-2, R=1e-2):
    d = len(matrix)
    V = np.c_[matrix - np.eye(d), np.zeros(d)]
    noise = np.full(d, Q), np.full(d, R)
    return Factors(np.empty((0, d)), np.empty(0), V, *noise, np.zeros(d), np.eye(d))


def iterate(step, rows, noise):
    orbit = [0.3]
    for _ in range(rows):
        orbit.append(step(orbit[-1]))
    values = (np.array(orbit[1:]) - np.mean(orbit)) / np.std(orbit)
    return values[:, None] + noise * np.random.default_rng(0).standard_normal((rows, 1))


@given(st.integers(0, 1000))
def test_narrowing_the_gates_leaves_the_map_as_it_is(seed):
    factors, x = random_factors(seed)
    np.testing.assert_allclose(narrowed(factors, x).step(x), factors.step(x), atol=1e-10)


def test_a_twin_gets_the_pieces_that_it_needs():
    factors, x = random_factors(0)
    exact = replace(factors, Q=np.full(2, 1e-12))
    rough, fine = as_twin(factors, x), as_twin(exact, x)
    errors = [(twin.step(x, twin=True) - factors.step(x)) for twin in (rough, fine)]
    assert rough.pieces == 8 < fine.pieces
    assert errors[1].std() < errors[0].std() / 3
    assert np.abs(errors[0].mean(axis=0)).max() < 1e-9


def test_a_corrected_step_follows_its_linearization_more_closely():
    factors, x = random_factors(1, P=20)
    step = 0.1 * np.random.default_rng(0).standard_normal(factors.theta.size)
    wanted = factors.step(x) + factors.weight_jacobian(x) @ step
    plain, corrected = factors.with_theta(factors.theta + step), moved_by(factors, step, x)
    assert np.std(corrected.step(x) - wanted) < np.std(plain.step(x) - wanted) / 3


@pytest.fixture(scope="module")
def noisy_autoregression():
    rng = np.random.default_rng(0)
    states = linear(np.array([[0.9]]), Q=0.1).run(np.zeros(1), np.empty((8_000, 0)), 1, rng)[0]
    return list((states + np.sqrt(0.3) * rng.standard_normal(states.shape)).reshape(16, -1, 1))


def test_the_ascent_finds_a_linear_models_weight_and_noise(noisy_autoregression):
    start = Point(linear(np.array([[0.3]])), Prior(np.ones(1), np.ones(1), 1.0), np.zeros((1, 1)))
    found = ascend(start, noisy_autoregression, EvidenceFitSettings(), lambda _: True, 0).factors
    # Regression on the noisy values would give 0.57. The standard errors are 0.007, 0.007, 0.008.
    assert found.linear[0, 0] == pytest.approx(0.9, abs=0.025)
    assert (found.Q[0], found.R[0]) == pytest.approx((0.1, 0.3), abs=0.03)


def test_noise_at_its_limit_leaves_the_other_at_its_best(noisy_autoregression):
    model, windows = linear(np.array([[0.9]]), R=1.0), noisy_autoregression
    found = fit_noise(model, windows, 30, NoiseLimits(least_R=0.6))
    best = minimize_scalar(
        lambda Q: -lane_evidence(replace(found, Q=[Q]), windows).sum(), bounds=(0.01, 1)
    )
    assert found.R[0] == 0.6 and found.Q[0] == pytest.approx(best.x, rel=0.05)


def test_gates_are_added_for_a_curve_and_not_for_a_line(noisy_autoregression):
    prior, x = Prior(np.ones(1), np.ones(1), 1.0), np.linspace(-2, 2, 50)[:, None]
    point = Point(linear(np.array([[0.9]]), 0.1, 0.3), prior, x)
    assert grown(point, noisy_autoregression, 4, np.random.default_rng(0)) is None
    curve = np.split(iterate(lambda x: 3.9 * x * (1 - x), 800, 0.05), 8)
    point = Point(linear(np.array([[-0.5]]), 0.7, 0.01), prior, x)
    assert grown(point, curve, 4, np.random.default_rng(0)).factors.n_gates >= 1


@pytest.mark.parametrize(
    ("step", "exponent"),
    [(lambda x: 3.9 * x * (1 - x), 0.495), (lambda x: 1 - 1.8 * abs(x), np.log(1.8))],
)
def test_a_maps_exponent(step, exponent):
    factors = fit_evidence(
        Recording([iterate(step, 2_000, 0.02)]), EvidenceFitSettings(gates=10), 0
    )
    run = free_run(factors, factors.starts[0], DynamicsSettings(steps=20_000))
    assert run.exponents[0] == pytest.approx(exponent, rel=0.1)


def test_a_release_makes_a_resting_point_just_unstable():
    turn = np.array([[np.cos(0.1), -np.sin(0.1)], [np.sin(0.1), np.cos(0.1)]])
    factors, x = linear(0.998 * turn), np.random.default_rng(0).standard_normal((50, 2))
    first = repairs._released(factors, x, 100 * np.eye(6), growth=1e-3)
    radius = np.abs(np.linalg.eigvals(first.jacobian(np.zeros(2)))).max()
    assert np.log(radius) == pytest.approx(1e-3, rel=0.05)
    assert repairs._released(factors, x, 1e5 * np.eye(6), growth=1e-3) is None


def test_a_fence_stops_an_escape_and_changes_nothing_within_the_data():
    factors, x = linear(np.array([[1.01]])), np.linspace(-1, 1, 99)[:, None]
    escape = repairs._Tried(factors, np.inf, [run_orbit(factors, np.array([0.1]), 3_000).values])
    fenced = next(repairs._fences(escape, x))
    assert 1 < run_orbit(fenced, np.array([0.1]), 3_000).values[-1, 0] < 1.4
    np.testing.assert_allclose(fenced.step(x), factors.step(x))


@given(st.lists(st.integers(2, 9_000), min_size=1, max_size=5), st.integers(1, 500))
def test_windows_hold_every_row_once_and_never_span_two_trials(lengths, period):
    trials = [10_000.0 * n + np.arange(length)[:, None] for n, length in enumerate(lengths)]
    windows = lane_windows(trials, period, 10**6)
    np.testing.assert_array_equal(np.concatenate(windows), np.concatenate(trials))
    assert all((np.diff(window[:, 0]) == 1).all() for window in windows)
