"""`attractors` and `simplify` on models whose attractors and cycles are known exactly."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from command_line import run, run_json
from known_maps import lozi, map_model, spiral, tent
from scipy.integrate import odeint

import palrnn
from palrnn.analysis.fixed_points import FixedPoint
from palrnn.analysis.portrait import Portrait
from palrnn.analysis.runs import free_values


def spread_out(model):
    return replace(model, init_cov=np.eye(model.n_latent))


def test_the_cycles_of_the_tent_map():
    model = spread_out(tent(slope := 1.9))
    result = palrnn.attractors(model, free_values(tent(slope), 2_000, 0))
    (found,) = result.attractors
    assert (found.kind, found.share) == ("chaotic", 1)
    assert found.lyapunov[0] == pytest.approx(np.log(slope))
    assert 1 / (1 + slope) == pytest.approx(result.fixed_points[-1].position[0])
    assert [one.period for one in result.cycles[:3]] == [2, 3, 3]
    for one in result.cycles:
        assert abs(one.multipliers[0]) == pytest.approx(slope**one.period)
    two = np.array([1 - slope, 1 + slope]) / (1 + slope**2)
    np.testing.assert_allclose(np.sort(result.cycles[0].orbit[:, 0]), two, atol=1e-3)


@pytest.fixture(scope="module")
def wells():
    rng, times = np.random.default_rng(0), 0.1 * np.arange(250)
    starts = rng.uniform(-1.8, 1.8, (20, 2))
    clean = [odeint(lambda s, _: [s[1], s[0] - s[0] ** 3 - 0.3 * s[1]], s, times) for s in starts]
    trials = [rng.normal(one, 0.03) for one in clean]
    fit = palrnn.fit(trials, dt=0.1, states=2, method="evidence", ensemble=3)
    return fit.model, np.mean([one[-1, 0] > 0 for one in clean])


def test_two_wells_show_from_the_model_file_alone(wells, tmp_path):
    model, right = wells
    palrnn.save_model(model, file := tmp_path / "model.npz")
    record = run_json("attractors", file, "--out", tmp_path / "wells.png")
    shares = {round(one["mean"][0]): one["share"] for one in record["attractors"]}
    assert shares == pytest.approx({1: right, -1: 1 - right}, abs=0.12)
    points = record["fixed_points"]
    assert [one["kind"] for one in points] == ["stable focus", "stable focus", "saddle"]
    np.testing.assert_allclose(
        [one["position"] for one in points], [[-1, 0], [1, 0], [0, 0]], atol=0.1
    )
    np.testing.assert_allclose(np.abs(points[0]["eigenvalues"][0]), [0.15, 1.406], atol=0.05)
    assert {one["members"] for one in (*record["attractors"], *points)} == {3}


@pytest.mark.parametrize("stored", [None, {"states": [[1.0]]}, "text"])
def test_a_model_without_usable_recorded_states_says_so(wells, stored):
    result = palrnn.attractors(replace(wells[0], members=()).with_meta(recorded=stored))
    assert [one.kind for one in result.warnings] == ["no_recorded_states"]


def test_a_fixed_point_far_from_the_data_is_left_out():
    near = free_values(lozi(), 2_000, 0)
    result = palrnn.attractors(
        replace(lozi(), init_cov=[[0.1, 0, 0], [0, 0.4, 0.4], [0, 0.4, 0.4]]), near
    )
    assert any(np.allclose(one.position, [0.5 / 2.2, 1 / 2.2]) for one in result.fixed_points)
    far = palrnn.attractors(
        spread_out(spiral(0.999)), 2 * np.c_[np.cos(t := 0.3 * np.arange(999)), np.sin(t)]
    )
    assert far.fixed_points == () and [one.kind for one in far.warnings] == ["far_attractor"]


def test_a_stable_point_that_the_data_never_come_to_is_not_called_stable():
    portrait = Portrait(spread_out(tent(1.9)), np.array([[0.1], [0.7]]), True, lambda _: None)
    trap = FixedPoint(np.array([1 / 2.9]), np.ones(1, bool), np.array([0.5j]))
    assert trap.stable and portrait.is_stable(trap) is None


def test_starts_that_escape_are_counted():
    model = spread_out(map_model([[1.5]], [0.0], 1, A=[0.5]))
    result = palrnn.attractors(model, np.linspace(-1, 1, 1_000)[:, None])
    assert result.attractors[0].share == pytest.approx(0.5, abs=0.02)
    assert result.warnings[0].kind == "diverges"


@pytest.fixture(scope="module")
def logistic():
    rng, trials = np.random.default_rng(0), []
    for r in (2.9, 3.1, 3.3, 3.5, 3.9):
        path = [0.3]
        for _ in range(600):
            path.append(r * path[-1] * (1 - path[-1]))
        trials.append(pd.DataFrame({"x": rng.normal(path, 0.005), "r": r}))
    return palrnn.fit(trials, inputs="r", method="evidence", states=1).model


def test_the_sweep_of_the_logistic_map(logistic, tmp_path):
    result = palrnn.attractors(logistic, sweep="r", out=tmp_path / "sweep.png")
    assert [one.period for one in result.attractors] == [None, 2, 2, 4, None]
    assert result.swept_values == pytest.approx((2.9, 3.1, 3.3, 3.5, 3.9))
    between = min(result.sweep, key=lambda one: abs(one.inputs["r"] - 3.2))
    np.testing.assert_allclose(np.quantile(between.points, [0, 1]), [0.513, 0.7995], atol=0.02)
    assert [
        [w.kind for w in palrnn.attractors(logistic, at=r).warnings][:1] for r in (3.2, 2.5)
    ] == [[], ["far_inputs"]]
    with pytest.raises(palrnn.InputError, match="no input 'k' to sweep"):
        palrnn.attractors(logistic, sweep="k")


def test_a_model_with_inputs_is_simplified_where_they_are_held(logistic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    palrnn.save_model(logistic, "model.npz")
    options = "--at", "3.9", "--gates", "24", "--out", "small.npz", "--figure", "small.png"
    record = run_json("simplify", "model.npz", *options)
    small = palrnn.load_model("small.npz")
    assert small.factors is None and small.n_gated == record["gates"] == 24
    np.testing.assert_allclose(
        np.quantile(palrnn.generate(small, 5_000), [0, 1]), [0.095, 0.975], atol=0.05
    )
    assert record["kept"] and record["curve"][-1]["lyapunov"] == pytest.approx(0.495, rel=0.2)
    assert (
        run("regions", "small.npz").status
        == run("export", "small.npz", "--out", "s.pt").status
        == 0
    )
    assert (
        "comes to rest" in run("simplify", "model.npz", "--at", "2.9", "--out", "rest.npz").stderr
    )


def test_the_one_relu_of_the_lozi_map_is_found():
    result = palrnn.simplify(lozi())
    assert (
        result.kept
        and result.gates == 1
        and result.curve[0].lyapunov == pytest.approx(0.47, rel=0.1)
    )
    own, true = palrnn.generate(result.model, 5_000), palrnn.generate(lozi(), 5_000)
    np.testing.assert_allclose(own.std(axis=0), true.std(axis=0), rtol=0.1)
    small = result.model
    rows = small.to_model_units(true[:20])
    stepped = [small.dynamics.step(small.dynamics.state_showing(row, rows))[:2] for row in rows]
    np.testing.assert_allclose(stepped[:-1], rows[1:], atol=0.02)
    assert np.isfinite(palrnn.curvature(result.model, true, windows=1, window=30).gap["process"])
