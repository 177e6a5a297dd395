"""`smooth` against exact posteriors, and on a chaotic recording whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import palrnn
from palrnn.inference import filter
from palrnn.model.model import as_model
from palrnn.systems.simulation import simulate as simulate_system
from tests.factories import random_factors, random_model, simulate, simulate_factors
from tests.oracles import dense_posterior, joint_gaussian


def with_gaps(values, seed, share=0.3):
    values = np.where(np.random.default_rng(seed).random(values.shape) < share, np.nan, values)
    values[0] = np.nan_to_num(values[0])
    return values


@given(seed=st.integers(0, 10_000), latent=st.integers(2, 5), rows=st.sampled_from([5, 2000]))
def test_without_gates_it_is_the_exact_kalman_smoother(seed, latent, rows):
    model = random_model(seed, latent=latent, gated=0)
    window = with_gaps(simulate(model, 40, seed), seed)
    window[15:28] = np.nan
    window[33] += 5  # A linear model takes even an outlier at its word.
    scaled = replace(model, data_mean=np.array([3.0, -1]), data_scale=np.array([2.0, 50]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(filter, "_MOST_ROWS", rows)
        found = palrnn.smooth(scaled, scaled.to_data_units(window))
    _, mean, cov = dense_posterior(model, window)
    mean, sd = mean.reshape(40, latent), np.sqrt(np.diag(cov)).reshape(40, latent)
    np.testing.assert_allclose(found.states, mean, atol=1e-9)
    np.testing.assert_allclose(found.mean, scaled.to_data_units(mean[:, :2]), atol=1e-7)
    np.testing.assert_allclose(found.sd, sd[:, :2] * scaled.data_scale, rtol=1e-7)
    assert found.gates.shape == (40, 0)


def test_many_channels_with_gaps_are_smoothed_exactly():
    rng, inner = np.random.default_rng(0), random_model(0, latent=3, gated=0)
    O, R = rng.normal(size=(7, 2)), rng.uniform(0.1, 0.5, 7)  # noqa: E741
    model = replace(
        inner,
        O=O,
        R=R,
        component_R=np.array([0.05, 0.05]),
        data_mean=np.zeros(7),
        data_scale=np.ones(7),
    )
    # The noise that the components have if the channels are all there is to them.
    turn = np.linalg.eigh(O.T @ (O / R[:, None]))
    model = replace(model, O=O @ turn[1], component_R=1 / turn[0])
    window = with_gaps(rng.normal(size=(12, 7)), 1, 0.5)
    mean, cov = joint_gaussian(inner, 12)
    reads = np.kron(np.eye(12), np.c_[model.O, np.zeros(7)])
    seen = ~np.isnan(window.ravel())
    noise = np.diag(np.tile(R, 12)[seen])
    gain = cov @ reads[seen].T @ np.linalg.inv(reads[seen] @ cov @ reads[seen].T + noise)
    exact = reads @ (mean + gain @ (window.ravel()[seen] - reads[seen] @ mean))
    spread = np.sqrt(np.diag(reads @ (cov - gain @ reads[seen] @ cov) @ reads.T))
    found = palrnn.smooth(model, window)
    np.testing.assert_allclose(found.mean.ravel(), exact, atol=1e-6)
    np.testing.assert_allclose(found.sd.ravel(), spread, atol=1e-6)


@pytest.mark.parametrize("kind", ["units", "factors"])
def test_bands_hold_the_states_of_a_model_with_gates(kind):
    model = random_model(3) if kind == "units" else as_model(random_factors(3))
    quiet = replace(model, R=np.full(2, 1e-20))
    truth = (
        simulate(quiet, 4000, 0) if kind == "units" else simulate_factors(quiet.factors, 4000, 0)
    )
    found = palrnn.smooth(model, np.random.default_rng(0).normal(truth, np.sqrt(model.R)))
    assert np.std((found.mean - truth) / found.sd) == pytest.approx(1, abs=0.05)


def test_the_gates_probabilities_come_true():
    model, rng = random_model(5, gate_noise=0.1), np.random.default_rng(0)
    model = replace(model, W=2 * model.W)
    z, rows, opened = model.init_mean, [], []
    for _ in range(6000):
        rows.append(rng.normal(z[:2], np.sqrt(model.R)))
        opened.append(rng.normal(z[2:], model.gate_noise) > 0)
        z = rng.normal(model.step(z, opened[-1]), np.sqrt(model.Q))
    gates, opened = palrnn.smooth(model, np.array(rows)).gates, np.array(opened)
    for chosen in (gates < np.quantile(gates, 0.2), gates > np.quantile(gates, 0.8)):
        assert opened[chosen].mean() == pytest.approx(gates[chosen].mean(), abs=0.04)
    assert opened[gates > 0.6].mean() > 0.6 > 0.4 > opened[gates < 0.4].mean()


@pytest.fixture(scope="module")
def lorenz():
    truth = simulate_system("lorenz63", 20_000, 0.0, 0.0, 4)
    noise = 0.3 * truth.std(axis=0)
    noisy = np.random.default_rng(4).normal(truth, noise)
    return palrnn.fit(noisy[:10_000]).model, truth[10_000:], noisy[10_000:], noise


def test_lorenz_with_30_percent_noise_is_denoised_within_honest_bands(lorenz):
    model, truth, noisy, noise = lorenz
    found = palrnn.smooth(model, noisy)
    assert (np.std(found.mean - truth, axis=0) < noise / 3).all()
    assert 0.90 <= np.mean(np.abs(found.mean - truth) < 1.96 * found.sd) <= 0.99


def test_the_middle_of_a_long_gap_is_not_claimed_to_be_known(lorenz):
    model, truth, noisy, _ = lorenz
    gappy = noisy[:4000].copy()
    gappy[1000:3000] = np.nan
    found = palrnn.smooth(model, gappy)
    assert (found.sd[1900:2100].mean(axis=0) > 0.6 * truth.std(axis=0)).all()
    assert np.mean(np.abs(found.mean - truth[:4000]) < 1.96 * found.sd) > 0.88


def test_an_embedded_model_gives_every_row_of_every_trial():
    model = random_model(1).with_meta(embedding={"delays": 2, "lag": 3})
    found = palrnn.smooth(model, [np.sin(np.arange(30.0)), np.cos(np.arange(20.0))])
    assert found.lengths == (30, 20)
    assert found.mean.shape == (50, 1) and found.states.shape == (50, 4)
    assert np.isfinite(found.mean).all()
