"""`equations` on systems whose laws are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sympy
from command_line import run, run_json
from scipy.integrate import odeint
from scipy.signal import lfilter

import palrnn

DT = 0.05
TIMES = DT * np.arange(3_000)
VAN_DER_POL = {"x": {"v": 1}, "v": {"x": -1, "v": 1.5, "v*x**2": -1.5}}


def recorded(velocity, starts, noise=0.05, times=TIMES):
    clean = [odeint(lambda s, t: velocity(*s, t), start, times, rtol=1e-9) for start in starts]
    rng = np.random.default_rng(0)
    return [
        pd.DataFrame(rng.normal(one, noise), columns=["x", "v"]).assign(time=times) for one in clean
    ]


def fitted(data, **options):
    return palrnn.fit(data, **{"method": "evidence", "ensemble": 1} | options).model


def assert_is(result, law, most_errors=4):
    assert {s: set(terms) for s, terms in result.equations.items()} == {
        s: set(own) for s, own in law.items()
    }
    for state, terms in law.items():
        for term, true in terms.items():
            found, error = result.equations[state][term], result.standard_errors[state][term]
            assert abs(found - true) <= most_errors * error < 0.2 * abs(true), (state, term)


@pytest.fixture(scope="module")
def cycle():
    (data,) = recorded(lambda x, v, t: (v, 1.5 * (1 - x**2) * v - x), [(0.1, 0)])
    return fitted(data), data


def test_the_van_der_pol_oscillator(cycle):
    result = palrnn.equations(*cycle)
    assert_is(result, VAN_DER_POL)
    assert (result.verdict, result.kind, result.dynamics) == ("fits", "flow", "periodic")
    assert result.run_error < 0.005 and result.text[0].startswith("dx/dt = ")
    assert {one.name for one in result.expressions["v"].free_symbols} == {"x", "v"}
    assert result.to_frame().loc[("v", "x"), "coefficient"] == result.equations["v"]["x"]


def test_the_equations_hold_as_they_are_printed_for_a_channel_far_from_zero(cycle):
    model, data = cycle
    moved = replace(model, data_mean=model.data_mean + np.array([300, 0]))
    printed = palrnn.equations(moved, data.assign(x=data["x"] + 300)).text[1].partition("= ")[2]
    assert sympy.sympify(printed).subs({"x": 300.5, "v": 1}) == pytest.approx(0.625, abs=0.05)


def test_terms_can_be_required_and_forbidden(cycle):
    result = palrnn.equations(*cycle, require="v: 1", forbid=["x: x", "v**3"])
    assert set(result.equations["x"]) == {"v"}
    assert abs(result.equations["v"]["1"]) < 4 * result.standard_errors["v"]["1"]


def test_it_says_so_when_the_terms_hold_no_law(cycle):
    assert palrnn.equations(*cycle, degree=1).verdict == "no short law"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"terms": "log(x)"}, "not finite"),
        ({"require": "x", "forbid": "x"}, "both required and forbidden"),
        ({"require": "w: x"}, "the channels are 'x', 'v'"),
        ({"terms": "x_dot", "order": 1}, "order 2"),
        ({"kind": "ode"}, "flow or map"),
    ],
)
def test_wishes_that_cannot_be_met_are_refused(cycle, options, cause):
    with pytest.raises(palrnn.InputError, match=cause):
        palrnn.equations(*cycle, **options)


def test_the_command_speaks_in_the_datas_names_and_units(cycle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, data = cycle
    palrnn.save_model(
        model.with_meta(channels=["theta (rad)", "cost_$"], units=["rad", ""]), "m.npz"
    )
    data.rename(columns={"x": "theta (rad)", "v": "cost_$"}).to_csv("d.csv", index=False)
    record = run_json("equations", "m.npz", "d.csv", "--terms", "sin(theta)", "--out", "e.png")
    assert set(record["equations"]["cost_$"]) == {"theta", "cost_$", "cost_$*theta**2"}
    assert record["units"] == {"theta": "rad"} and (tmp_path / "e.png").exists()
    latex = run("equations", "m.npz", "d.csv", "--latex").stdout
    assert r"\frac{d\theta}{dt} &=" in latex and r"\text{cost\_\$}" in latex


def test_one_channel_gets_its_derivative_as_a_state(cycle):
    data = cycle[1].drop(columns="v")
    result = palrnn.equations(model := fitted(data), data)
    assert result.hidden == ("x_dot",) and "States are hidden" in result.reason
    assert result.equations["x_dot"] == pytest.approx(
        {"x": -1, "x_dot": 1.5, "x**2*x_dot": -1.5}, rel=0.05
    )
    assert palrnn.equations(model, data, order=1).verdict == "hidden states"


def test_coloured_noise_leaves_the_law_as_it_is():
    (data,) = recorded(lambda x, v, t: (v, 1.5 * (1 - x**2) * v - x), [(0.1, 0)], noise=0)
    noise = np.random.default_rng(1).normal(0, 0.05, (len(data), 2))
    data[["x", "v"]] += lfilter([1], [1, -0.9], noise, axis=0)
    assert_is(palrnn.equations(fitted(data, sensor="colour"), data), VAN_DER_POL)


def test_a_pendulum_whose_speed_is_recorded_late_keeps_its_damping():
    trials = recorded(
        lambda x, v, t: (v, -np.sin(x) - 0.05 * v), [(2.8, 0), (-2, 0)], 0.02, TIMES[:1500]
    )
    for trial in trials:
        trial["v"] = trial["v"].shift(1)
    result = palrnn.equations(fitted(trials), trials, terms="sin(x)")
    assert set(result.equations["x"]) == {"v"} and result.delays["v"] == pytest.approx(DT, rel=0.15)
    assert result.equations["v"] == pytest.approx({"sin(x)": -1, "v": -0.05}, rel=0.05)


def test_a_smooth_input_is_not_taken_for_steps():
    def force(t):
        return np.sin(0.9 * t) + 0.7 * np.sin(2.3 * t + 1)

    (data,) = recorded(lambda x, v, t: (v, 2 * force(t) - 0.4 * v - x - x**3), [(1, 0)])
    data["u"] = force(TIMES)
    result = palrnn.equations(fitted(data, inputs="u"), data)
    assert_is(result, {"x": {"v": 1}, "v": {"u": 2, "v": -0.4, "x": -1, "x**3": -1}})


def test_the_henon_map():
    path = np.zeros((2_000, 2))
    for t in range(1, len(path)):
        path[t] = 1 - 1.4 * path[t - 1, 0] ** 2 + path[t - 1, 1], 0.3 * path[t - 1, 0]
    data = pd.DataFrame(
        np.random.default_rng(0).normal(path, 0.03 * path.std(axis=0)), columns=["x", "y"]
    )
    result = palrnn.equations(fitted(data), data)
    assert_is(result, {"x": {"1": 1, "y": 1, "x**2": -1.4}, "y": {"x": 0.3}})
    assert (result.kind, result.dynamics) == ("map", "chaotic")
    assert result.lyapunov == pytest.approx(0.419, abs=0.04)
