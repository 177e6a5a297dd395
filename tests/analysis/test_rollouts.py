from dataclasses import replace

import numpy as np
import pytest
from factories import random_model, simulate
from hypothesis import given
from hypothesis import strategies as st
from known_maps import lozi, map_model, spiral, tent
from scipy.linalg import expm

from palrnn.analysis.exponents import core_statuses, stretches, worst_status
from palrnn.analysis.runs import draw_starts, free_values, run_orbit
from palrnn.data.recording import Recording
from palrnn.support.errors import InputError


def lyapunov_spectrum(model, start, steps, dt, count=None, burn_in=1_000, rollout="core"):
    orbit = run_orbit(model, start, burn_in + steps, rollout)
    return -np.sort(-stretches(model, orbit, count)[burn_in:].mean(axis=0)) / (dt or 1)


@given(st.integers(0, 99), st.integers(1, 9), st.floats(0, 1))
def test_the_kernel_follows_the_definition(seed, latent, gated_share):
    model = random_model(seed, latent, round(gated_share * latent), channels=latent)
    z = model.init_mean
    for found in run_orbit(model, z, 20).values:
        phi = np.where(np.arange(latent) < latent - model.n_gated, z, np.maximum(z, 0))
        z = model.A * z + model.W @ phi + model.h
        assert found == pytest.approx(z)


def test_free_valuess_have_the_moments_of_the_generative_model():
    model = replace(random_model(3, 2, 2, 2), W=[[0.4, -0.5], [0.5, -0.6]], gate_noise=0.5)
    moments = []
    for x in (simulate(model, 10_000, 0), free_values(model, 10_000, 0, "stochastic")):
        terms = np.c_[x, x**2, x * np.roll(x, 1, axis=0)]
        moments.append(terms.reshape(50, -1, 6).mean(axis=1))
    difference = moments[0] - moments[1]
    assert (np.abs(difference.mean(axis=0)) < 4 * difference.std(axis=0) / np.sqrt(50)).all()


def test_a_seed_fixes_a_rollout():
    first, again, other = (free_values(lozi(), 50, seed, "stochastic") for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_diverged_rollout_is_nan_from_then_on():
    values = run_orbit(map_model([[10.0]], [0.0], 0), [2.0], 8).values[:, 0]
    np.testing.assert_array_equal(values, [20, 200, 2e3, 2e4, 2e5, np.nan, np.nan, np.nan])


def test_starts_come_from_the_most_complete_rows():
    trials = [np.array([[np.nan, 1.0], [0.2, 0.3]]), np.full((3, 2), np.nan)]
    assert draw_starts(lozi(), 5, 0, Recording(trials))[:, :2].tolist() == [[0.2, 0.3]] * 5


def test_an_enormous_rollout_is_refused():
    with pytest.raises(InputError, match="steps"):
        free_values(lozi(), 10**12, 0)


def test_the_tent_map_has_its_exact_exponent():
    assert lyapunov_spectrum(tent(1.8), [0.1], 500, None) == pytest.approx([np.log(1.8)])


@pytest.mark.parametrize("kind", ["core", "stochastic"])
def test_the_lozi_map_has_its_known_exponents(kind):
    found = lyapunov_spectrum(lozi(), np.zeros(3), 20_000, None, 2, rollout=kind)
    assert found.sum() == pytest.approx(np.log(0.5))
    assert found[0] == pytest.approx(0.47, abs=0.01)


@pytest.mark.parametrize("dt", [0.01, 0.02])
def test_exponents_per_unit_time_do_not_depend_on_the_step(dt):
    model = map_model(expm(dt * np.array([[-1.0, 5.0], [0.0, -4.0]])), [0.0, 0.0], 0)
    assert lyapunov_spectrum(model, [1.0, 1.0], 500, dt) == pytest.approx([-1, -4])


@pytest.mark.parametrize(
    ("model", "status"),
    [
        (lozi(), "chaotic"),
        (tent(1.8), "chaotic"),
        (lozi(0.9, 0.5), "periodic"),
        (spiral(1.0), "periodic"),
        (tent(0.5), "fixed point"),
        (spiral(0.99999), "fixed point"),
        (spiral(1.00001), "diverged"),
        (tent(2.5), "diverged"),
    ],
)
def test_known_maps_get_their_status(model, status):
    assert core_statuses(model, draw_starts(model, 3, 0), 3_000) == [status] * 3


@pytest.mark.parametrize(("radius", "status"), [(0.9995, "fixed point"), (1.001, "periodic")])
def test_a_slow_decay_is_told_from_the_way_to_a_cycle(radius, status):
    # Wide swings are damped by a gate, which switches in each turn at the smaller radius too.
    cos, sin, kink = radius * np.cos(0.3), radius * np.sin(0.3), 0.5 * (radius > 1)
    W = [[cos, -sin, -0.03 * kink], [sin, cos, 0], [1, 0, 0]]
    model = map_model(W, [0, 0, -kink], 1, channels=2)
    assert core_statuses(model, [np.array([3.0, 0, 0])], 3_000) == [status]


def test_a_long_chaotic_transient_is_judged_by_its_end():
    # A tent, just too steep to hold its orbits, with a stable point at −1.5 to catch them.
    slope = 2.001
    row = [0.0, -2 * slope, slope]
    model = map_model([row] * 3, [-1.5, -1.5, -1.5 + 2.5 / slope], 2, channels=1)
    fates = []
    for x in np.linspace(-0.9, 0.9, 12):
        start = [x, x, x + 2.5 / slope]
        exponent = lyapunov_spectrum(model, start, 200, None, 1, burn_in=0)[0]
        fates.append((exponent > 0.6, core_statuses(model, [start], 30_000)[0]))
    assert sum(chaotic_at_first for chaotic_at_first, _ in fates) >= 6
    assert {status for _, status in fates} == {"fixed point"}


def test_one_bad_start_decides_the_status():
    assert worst_status(["chaotic", "fixed point", "chaotic"]) == "fixed point"
    assert worst_status(["periodic", "diverged"]) == "diverged"
