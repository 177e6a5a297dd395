"""Runs and forecasts that begin where the caller says, and follow the inputs that it gives."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import palrnn
from palrnn.model.model import as_model
from tests.command_line import run, run_json
from tests.factories import random_factors, random_model, simulate
from tests.known_maps import spiral
from tests.oracles import dense_posterior


def driven(kind, lead=0):
    if kind == "factors":
        model = as_model(random_factors(0, inputs=1))
    else:
        model = replace(random_model(0), C=np.array([[0.5], [0.2], [-0.3], [0.4]]))
    model = replace(model, input_mean=np.array([10.0]), input_scale=np.array([2.0]))
    return model.with_meta(channels=["a", "b"], inputs=["dose"], input_lead=lead)


def step(model, state, dose):
    u = (np.array([dose]) - 10) / 2
    return model.factors.step(state, u, twin=True) if model.factors else model.step(state, None, u)


@pytest.mark.parametrize("lead", [0, 1])
@pytest.mark.parametrize("kind", ["factors", "units"])
def test_a_run_from_a_state_follows_the_equations_and_its_inputs(kind, lead):
    model, doses = driven(kind, lead), np.random.default_rng(0).normal(10, 2, 12)
    expected = [np.linspace(-1, 1, 3 if model.factors else 4)]
    for dose in doses[lead:][:11]:
        expected.append(step(model, expected[-1], dose))
    values, states = palrnn.generate(model, inputs=doses, state=expected[0], states=True)
    np.testing.assert_allclose(states, expected, atol=1e-9)
    np.testing.assert_allclose(values, states[:, :2])


@pytest.mark.parametrize("model", [random_model(0), as_model(random_factors(0))])
def test_a_run_begins_at_the_given_values_in_the_datas_units(model):
    model = replace(model, data_mean=np.array([100.0, -5]), data_scale=np.array([10.0, 2]))
    np.testing.assert_allclose(palrnn.generate(model, 5, start=[104, -6])[0], [104, -6])


def test_a_run_after_a_recording_begins_at_the_exact_prediction():
    model = random_model(2, gated=0)
    recording = simulate(model, 30, 0)
    exact = dense_posterior(model, np.r_[recording, np.full((3, 2), np.nan)])[1].reshape(33, 4)
    states = palrnn.generate(model, 3, after=recording, states=True)[1]
    np.testing.assert_allclose(states, exact[30:], atol=1e-9)


@pytest.mark.parametrize("lead", [0, 1])
@pytest.mark.parametrize("kind", ["factors", "units"])
def test_a_recording_is_continued_in_step_with_the_inputs_to_come(kind, lead):
    model, doses = driven(kind, lead), np.random.default_rng(1).normal(10, 2, 80)
    model = replace(model, Q=np.full_like(model.Q, 1e-7), R=np.full(2, 1e-5), gate_noise=1e-6)
    whole = palrnn.generate(model, inputs=doses)
    past = pd.DataFrame({"dose": doses[:60], "a": whole[:60, 0], "b": whole[:60, 1]})
    np.testing.assert_allclose(
        palrnn.generate(model, inputs=doses[60:], after=past), whole[60:], atol=0.01
    )
    ahead = palrnn.forecast(model, past, future_inputs=doses[60:], members=50)
    np.testing.assert_allclose(ahead.mean, whole[60:], atol=0.01)


def test_asking_for_states_does_not_change_a_noisy_run():
    model = random_model(0)
    values, _ = palrnn.generate(model, 20, stochastic=True, states=True)
    np.testing.assert_array_equal(values, palrnn.generate(model, 20, stochastic=True))


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (driven("units"), {"steps": 5}, "has the inputs 'dose'"),
        (driven("units"), {"inputs": 10.0}, "--steps"),
        (driven("units"), {"inputs": np.ones(4), "steps": 9}, "4 rows of inputs, too few for 9"),
        (driven("units"), {"inputs": [1.0, np.nan, 2.0]}, "row 2.*missing"),
        (spiral(0.9), {"steps": 5, "inputs": 1.0}, "without inputs"),
        (spiral(0.9), {"steps": 5, "start": [1.0, 2, 3]}, "3 values, but the model has 2"),
        (spiral(0.9), {"steps": 5, "start": [1.0, 2], "state": [1.0, 2]}, "one beginning"),
    ],
)
def test_a_run_that_cannot_be_made_names_the_cause(model, options, cause):
    with pytest.raises(palrnn.InputError, match=cause):
        palrnn.generate(model, **options)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = driven("factors").with_meta(units=["mV", "pA"], dt=0.5, time_unit="ms")
    palrnn.save_model(model, tmp_path / "model.npz")
    doses = np.random.default_rng(0).normal(10, 2, 400)
    values = palrnn.generate(model, inputs=doses, stochastic=True)
    pd.DataFrame({"dose": doses}).to_csv("doses.csv", index=False)
    table = pd.DataFrame({"a [mV]": values[:, 0], "b [pA]": values[:, 1], "dose": doses})
    table.to_csv("data.csv", index=False)
    return model


def test_names_units_and_time_reach_every_file(files):
    run_json("generate", "model.npz", "--inputs", "doses.csv", "--out", "run.csv")
    again = palrnn.read("run.csv")
    assert (again.steps, again.units, again.dt, again.time_unit) == (400, ("mV", "pA"), 0.5, "ms")
    run_json("smooth", "model.npz", "data.csv", "--out", "smooth.npz")
    run_json("smooth", "model.npz", "data.csv", "--out", "smooth.csv")
    stored, table = np.load("smooth.npz"), pd.read_csv("smooth.csv")
    assert [stored[key].shape[1] for key in ("mean", "sd", "states", "gates")] == [2, 2, 3, 5]
    assert stored["units"].tolist() == ["mV", "pA"] and stored["dt"] == 0.5
    columns = table[["b_mean (pA)", "a_sd (mV)", "state_3", "gate_5", "time (ms)"]].to_numpy().T
    expected = stored["mean"][:, 1], stored["sd"][:, 0], stored["states"][:, 2]
    np.testing.assert_allclose(columns, [*expected, stored["gates"][:, 4], np.arange(400) / 2])


def test_the_commands_take_beginnings_and_inputs(files):
    options = "--inputs", "9", "--steps", "7", "--states", "--out", "run.npz"
    run_json("generate", "model.npz", "--after", "data.csv", *options)
    expected = palrnn.generate(files, 7, inputs=9.0, after="data.csv", states=True)[1]
    np.testing.assert_array_equal(np.load("run.npz")["states"], expected)
    run_json("generate", "model.npz", "--start", "-1,0.5", *options)
    np.testing.assert_allclose(np.load("run.npz")["data"][0], [-1, 0.5])
    ahead = run_json("forecast", "model.npz", "data.csv", "--future-inputs", "doses.csv")
    assert ahead["horizon"] == 400
    assert "--future-inputs" in run("forecast", "model.npz", "data.csv").stderr
    refused = run("generate", "model.npz", "--inputs", "doses.csv", "--out", "doses.csv")
    assert "would overwrite the inputs" in refused.stderr
