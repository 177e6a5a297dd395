"""Quick teacher forcing follows the data's time scale."""

from dataclasses import replace

import numpy as np
import pytest
from factories import random_model
from hypothesis import given
from hypothesis import strategies as st

from palrnn.analysis.exponents import stretches
from palrnn.analysis.runs import draw_starts, free_values, run_orbit
from palrnn.cache import Workspace
from palrnn.data.preparation import Prepared
from palrnn.data.recording import Recording
from palrnn.fitting.recipes import recipes, train_recipe
from palrnn.fitting.teachers import Delays, Gates, Resonators


def prepared(values):
    mean, scale = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    return Prepared([(values - mean) / scale], [], [], mean, scale, {})


def shortened(recipe, updates):
    return replace(recipe, settings=recipe.settings.model_copy(update={"updates": updates}))


def test_a_heartbeat_of_683_steps_keeps_its_pace():
    rng = np.random.default_rng(0)
    beats = np.cumsum(rng.normal(683, 15, 40))
    phase = np.interp(np.arange(25_000), np.r_[0, beats], np.arange(41))[:, None] % 1
    waves = [(0.15, 0.2, 0.025), (1.0, 0.37, 0.011), (-0.25, 0.4, 0.011), (0.35, 0.65, 0.045)]
    signal = sum(size * np.exp(-0.5 * ((phase - at) / width) ** 2) for size, at, width in waves)
    data = prepared(signal + rng.normal(0, 0.002, signal.shape))
    run = train_recipe(data, shortened(recipes(data.train)[0], 2000), 0, Workspace())
    (free,) = run.model.to_data_units(free_values(run.model, 10_000, 0, burn_in=3000)).T
    spikes = np.flatnonzero((free[:-1] < 0.6) & (free[1:] >= 0.6))
    assert np.diff(spikes).mean() == pytest.approx(683, rel=0.05)


def test_the_logistic_map_gets_its_exponent():
    orbit = [0.3]
    for _ in range(5000):
        orbit.append(3.9 * orbit[-1] * (1 - orbit[-1]))
    data = prepared(np.random.default_rng(0).normal(orbit, 0.005)[:, None])
    model = train_recipe(data, shortened(recipes(data.train)[0], 2000), 0, Workspace()).model
    free = run_orbit(model, draw_starts(model, 1, 0, Recording(data.train))[0], 5000)
    assert stretches(model, free, 1).mean() == pytest.approx(0.495, abs=0.06)


def test_forcing_and_windows_stretch_with_the_sampling_rate():
    def first(period):
        angles = 2 * np.pi * np.arange(20_000)[:, None] / period + np.arange(3)
        return recipes([np.sin(angles)])[0]

    slow, fast = first(300), first(100)
    assert slow.interval == pytest.approx(3 * fast.interval, rel=0.1)
    assert slow.settings.steps == pytest.approx(3 * fast.settings.steps, rel=0.1)


@pytest.mark.parametrize(("channels", "smooth"), [(1, True), (2, False), (7, True)])
def test_short_trials_with_gaps_give_models_of_the_recorded_channels(
    channels, smooth, monkeypatch, caplog
):
    monkeypatch.setattr("palrnn.fitting.recipes._UPDATES", 5)
    rng = np.random.default_rng(0)
    values = np.sin(np.arange(120)[:, None] * (0.2 if smooth else 2) + rng.random(channels))
    values[rng.random(values.shape) < 0.1] = np.nan
    data = prepared(values)
    data = replace(data, train=np.split(data.train[0], 8))
    runs = [train_recipe(data, recipe, 0, Workspace()) for recipe in recipes(data.train)]
    assert len(runs) == 3 and not caplog.text
    for run in runs:
        np.testing.assert_array_equal(run.model.data_scale, data.scale)


@given(st.floats(4, 700), st.integers(2, 300))
def test_a_resonator_follows_its_recursion(period, length):
    x = np.random.default_rng(length).normal(size=(length, 1))
    poles, rings = np.exp((2j * np.pi * np.array([1, 2]) - 2.5) / period), [0]
    for value in x:
        rings.append(poles * rings[-1] + value)
    expected = np.array(rings[1:]) / np.sqrt(np.mean(np.abs(rings[1:]) ** 2, axis=0) / 2)
    (joined,) = Resonators.of([x], period).trials
    np.testing.assert_allclose(joined[:, 1::2] + 1j * joined[:, 2::2], expected, atol=1e-8)


@given(st.integers(1, 3), st.integers(0, 1000))
def test_taught_gates_follow_the_state_from_any_start(N, seed):
    rng = np.random.default_rng(seed)
    gates = Gates.of([rng.normal(size=(50, N))], 4, rng)
    taught = random_model(seed, latent=N + 6, gated=6, channels=N + 4)
    z = rng.normal(size=N + 6)
    after = gates.hidden(taught).step(z)
    np.testing.assert_allclose(after[:N], taught.step(z)[:N])
    np.testing.assert_allclose(after[N : N + 4], gates.U @ after[:N] + gates.b)


def test_a_coarsely_sampled_oscillation_is_taught_its_delays():
    values = np.sin(2 * np.pi * np.arange(800) / 8)[:, None] ** 3
    first = recipes([values])[0]
    assert (first.teachers, first.tau, first.settings.steps) == ("delays", 8, 160)
    (taught,) = Delays.of([values], first.period).trials
    np.testing.assert_array_equal(taught, np.c_[values[4:], values[2:-2], values[:-4]])
