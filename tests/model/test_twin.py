"""A factored model's twin, its free runs, and its file."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from factories import random_factors, random_model
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from palrnn.analysis.exponents import free_run
from palrnn.analysis.fixed_points import fixed_points
from palrnn.analysis.regions import visited_regions
from palrnn.analysis.runs import draw_starts, run_orbit
from palrnn.fitting.evidence.finetune import with_own_starts
from palrnn.model.file import load_model, save_model
from palrnn.model.gates import gate_values, thresholds
from palrnn.model.model import as_model
from palrnn.model.rounded_gates import Factors
from palrnn.model.state_dict import load_state_dict, save_state_dict
from palrnn.model.twin import factors_of
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.errors import InputError

ROOT = Path(__file__).parents[2]


def lozi():
    """x' = 1 − 1.7 |x| + y and y' = x / 2, with one ReLU."""
    V = [[-3.4, 0.7, 1, 1], [0, 0.5, -1, 0]]
    return Factors([[1, 0]], [0], V, [1e-4] * 2, [1e-2], [0, 0], np.eye(2), [[0.1, 0.1]], 1)


@pytest.mark.parametrize("pieces", [1, 8, 21])
def test_gates_are_means_of_relus(pieces):
    arguments = np.linspace(-2, 2, 81)
    for count, given_pieces in [(pieces, pieces), (4000, None)]:
        thresholds = np.linspace(-1, 1, 2 * count + 1)[1::2]
        mean = np.maximum(arguments[:, None] - thresholds, 0).mean(axis=1)
        assert_allclose(gate_values(arguments, given_pieces), mean, atol=1e-7)


@pytest.mark.parametrize(("gates", "pieces"), [(0, 8), (5, 8), (40, 15)])
def test_the_manuals_numpy_lines_run_the_twin(tmp_path, monkeypatch, gates, pieces):
    factors = random_factors(0, gates=gates, pieces=pieces)
    # A rotation keeps the run from settling.
    turn = np.array([[0.55, -0.4, 0], [0.4, 0.55, 0], [0, 0, 0]]) @ np.eye(3, gates + 4, gates)
    model = as_model(replace(factors, V=factors.V + turn))
    model = replace(model, data_mean=[1, 2], data_scale=[3, 4])
    monkeypatch.chdir(tmp_path)
    save_model(model, "model.npz")
    manual, names = (ROOT / "docs/file-formats.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names)
    loaded = load_model("model.npz")
    values = loaded.to_data_units(run_orbit(loaded, loaded.dynamics.init_mean, 100).values)
    assert np.abs(values[-1] - values[-2]).max() > 1e-7
    assert_allclose(names["x"], values[-1], rtol=1e-10)


@given(st.integers(0, 999), st.integers(1, 5), st.integers(0, 35), st.integers(0, 2))
def test_free_runs_take_the_twins_steps_and_add_the_noise(seed, states, gates, n_inputs):
    factors = random_factors(seed, states, gates, 1, n_inputs, pieces=1 + seed % 20)
    inputs = np.random.default_rng(seed).normal(size=(20, n_inputs))
    run, levels = factors.run(factors.init_mean, inputs, factors.n_states, np.random.default_rng(1))
    before = np.r_[[factors.init_mean], run[:-1]]
    noise = np.sqrt(factors.Q) * np.random.default_rng(1).standard_normal((20, states))
    assert_allclose(run, factors.step(before, inputs, twin=True) + noise, atol=1e-10)
    assert_allclose(levels / factors.pieces, factors.slopes(before, inputs, twin=True))


def test_the_lozi_map_has_its_known_exponents_and_fixed_points():
    exponents = free_run(lozi(), np.array([0.1, 0.1]), DynamicsSettings(steps=100_000)).exponents
    # Sprott, Chaos and Time-Series Analysis (2003), gives 0.47023.
    assert exponents[0] == pytest.approx(0.47023, abs=0.005)
    assert exponents.sum() == pytest.approx(np.log(0.5))
    points = lozi().fixed_states(np.random.default_rng(0).normal(size=(20, 2)))
    assert_allclose(np.sort(points[:, 0]), [-1 / 1.2, 1 / 2.2])
    escaped = free_run(lozi(), np.array([-9.0, 0.0]), DynamicsSettings(steps=100))
    assert escaped.status == "diverged" and np.isnan(escaped.exponents).all()


def test_runs_begin_near_the_stored_starts_and_differ():
    starts = draw_starts(as_model(lozi()), 3, seed=0)[:, :2]
    assert_allclose(starts, 0.1, atol=0.01)
    assert len(np.unique(starts[:, 0])) == 3


def test_factors_never_go_stale(caplog):
    model = as_model(random_factors(1)).with_meta(dt=0.1)
    moved = model.with_theta(1.1 * model.theta)
    assert_allclose(moved.factors.V, 1.1 * model.factors.V)
    assert_array_equal(moved.W, as_model(moved.factors).W)
    assert moved.meta == {"dt": 0.1}
    noisier = replace(model, Q=2 * model.Q, R=3 * model.R).factors
    assert_array_equal(np.r_[noisier.Q, noisier.R], np.r_[2 * model.factors.Q, 3 * model.R])
    assert not caplog.records
    assert replace(model, h=model.h + 1e-6).factors is None
    assert "dropped" in caplog.text
    for array in (model.factors.V, model.W, model.R):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    large = as_model(random_factors(1, pieces=200))
    assert large.with_meta(dt=1).W is large.W
    with pytest.raises(InputError, match="with_theta"):
        replace(large, A=0.9 * large.A)


def test_only_factors_need_format_2(tmp_path):
    factors = replace(random_factors(2, pieces=5), starts=np.ones((2, 3)))
    for model, version in [(random_model(0), 1), (as_model(factors), 2)]:
        save_model(model, tmp_path / "model.npz")
        assert np.load(tmp_path / "model.npz")["format_version"] == version
    loaded = load_model(tmp_path / "model.npz").factors
    assert loaded.pieces == 5
    for name, array in factors.arrays().items():
        assert_allclose(getattr(loaded, name), array, rtol=1e-15)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("W", lambda W: W * 1.0001, "not the twin"),
        ("W", lambda W: W + 1e-7 * np.eye(43, k=-42), "not the twin"),
        ("W", lambda W: W * np.nan, "not the twin"),
        ("factor_b", lambda b: b + 0.01, "not the twin"),
        ("factor_pieces", lambda pieces: 4, "not the twin"),
        ("n_gated", lambda count: count - 1, "not the twin"),
        ("factor_pieces", lambda pieces: 0, "pieces"),
        ("factor_U", lambda U: U[1:], "shape"),
        ("factor_V", lambda V: V * np.nan, "NaN"),
        ("factor_starts", lambda starts: np.ones((2, 7)), "shape"),
        ("factor_V", None, "lacks factor_V"),
    ],
)
def test_a_file_that_disagrees_with_itself_is_refused(tmp_path, key, change, message):
    save_model(as_model(random_factors(3)), tmp_path / "model.npz")
    stored = dict(np.load(tmp_path / "model.npz"))
    value = stored.pop(key)
    np.savez(tmp_path / "model.npz", **stored, **({key: change(value)} if change else {}))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.npz")


def test_a_stored_file_of_format_2_opens_whole():
    model = load_model(Path(__file__).with_name("format_version_2.npz"))
    assert (model.n_latent, model.n_gated, model.factors.pieces, model.meta) == (4, 2, 2, {"dt": 2})
    assert_array_equal(model.theta, [1, 0, 0, -3.4, 0.7, 1, 1, 0, 0.5, -1, 0])
    assert_array_equal(np.r_[model.factors.Q, model.factors.starts[0]], [1e-4, 1e-4, 0.1, 0.1])
    # From 0, the gate is the mean of ReLU(±1/2), and x' = 1 − 3.4 / 4.
    assert_allclose(run_orbit(model, model.dynamics.init_mean, 1).values, [[0.15]])


@pytest.mark.parametrize(("gates", "pieces"), [(1, 1), (6, 8), (40, 15)])
def test_an_exported_twin_gets_its_factors_back(tmp_path, gates, pieces):
    model = as_model(random_factors(4, gates=gates, pieces=pieces))
    save_state_dict(model, tmp_path / "twin.pt")
    factors = load_state_dict(tmp_path / "twin.pt", model.n_gated).factors
    assert factors.pieces == pieces
    assert_allclose(factors.theta, model.theta, atol=1e-5)
    trained = model.W.copy()
    trained[-1, -1] += 1e-3
    assert pieces == 1 or factors_of(model.A, trained, model.h, model.n_gated, 2) is None


def test_regions_and_fixed_points_are_those_of_the_plain_twin():
    model = as_model(replace(lozi(), U=[[30, 0]], V=lozi().V / [30, 1, 1, 1], pieces=4))
    found, plain = visited_regions(model, 3000), replace(model, factors=None)
    assert len(found.patterns) == 2
    opened = 30 * found.values > thresholds(4)[2]
    assert_array_equal(found.patterns[found.labels], opened)
    assert found.transitions[:, 2].sum() == (opened[1:] != opened[:-1]).any(axis=1).sum()
    own, exhaustive = (sorted(fixed_points(m), key=lambda p: p.state[0]) for m in (model, plain))
    assert len(own) == 2
    for point, true in zip(own, exhaustive, strict=True):
        assert_allclose(model.dynamics.latent(point.state), true.state)
        assert_array_equal(point.pattern, true.pattern[2:3])
        assert_allclose(point.eigenvalues, true.eigenvalues[:2])


def test_settled_states_lie_in_the_basin():
    wide = replace(lozi(), init_cov=9 * np.eye(2))
    starts = with_own_starts(as_model(wide)).factors.starts
    assert len(starts) == 4
    assert not any(run_orbit(wide, start, 1000).diverged for start in starts)
