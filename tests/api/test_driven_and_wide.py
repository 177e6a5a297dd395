"""Whole fits with inputs and with many channels, and every command on their models."""

import numpy as np
import pandas as pd
import pytest
from command_line import run_json
from scipy.signal import lfilter

import palrnn
from palrnn.report import page
from palrnn.settings.report import ReportSettings

SMALL = {"window": 30, "windows": 2, "particles": 4}
QUICK = ReportSettings(
    dynamics={"steps": 1_000, "starts": 2},
    evidence=SMALL,
    forecast={"origins": 2, "members": 10},
    curvature=SMALL,
)


def oscillator(force):
    x, v, path = 0.0, 0.0, []
    for push in force:
        path.append((x, v))
        for _ in range(10):
            v += 0.02 * (push - 0.4 * v - x - 0.5 * x**3)
            x += 0.02 * v
    return np.array(path)


def logistic(r, steps):
    path = [0.3]
    for _ in range(steps):
        path.append(r * path[-1] * (1 - path[-1]))
    return np.array(path)


FORCE = lfilter([0.4], [1, -0.9], np.random.default_rng(0).normal(size=2_500))
MIXING = np.random.default_rng(1).normal(size=(2, 30))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    table = pd.DataFrame(
        np.random.default_rng(2).normal(oscillator(FORCE) @ MIXING, 0.1)
    ).add_prefix("c")
    table.assign(force=FORCE).to_csv(folder / "data.csv", index=False)
    data = folder / "data.csv", "--inputs", "force", "--dt", 0.2
    assert run_json("fit", *data, "--out", folder / "evidence.npz")["states"] == 2
    sizes = "--latent", 8, "--gated", 3, "--updates", 300, "--steps", 20, "--calibration", 2
    assert run_json("fit", *data, *sizes, "--out", folder / "forced.npz")["states"] == 2
    return folder


def test_the_response_to_a_new_force_is_right_in_every_channel(files):
    force = np.r_[np.zeros(20), np.sin(0.22 * np.arange(400))]
    true, found = oscillator(force) @ MIXING, palrnn.generate(files / "evidence.npz", inputs=force)
    assert np.std(found - true) < 0.05 * true.std()


@pytest.mark.parametrize("kind", ["evidence", "forced"])
def test_every_command_follows(files, kind, monkeypatch):
    monkeypatch.setattr(page, "ReportSettings", lambda: QUICK)
    monkeypatch.setattr(page, "_embed", lambda _: "")
    model, data = files / f"{kind}.npz", files / "data.csv"
    assert run_json("evidence", model, data, "--windows", 2)["values"] == 2 * 200 * 30
    assert run_json("evaluate", model, data, "--steps", 2_000)["status"] == "driven"
    assert run_json("curvature", model, data, "--windows", 1, "--window", 20)["trace_observed"]
    assert run_json("regions", model, "--steps", 500)["fixed_points"]
    assert run_json("smooth", model, data, "--out", files / "smooth.npz")["steps"] == len(FORCE)
    ahead = run_json("forecast", model, data, "--future-inputs", 0.5, "--horizon", 3)
    assert np.shape(ahead["mean"]) == (3, 30)
    assert run_json("report", model, data, "--out", files / "page.html")["warnings"]
    run_json("finetune", model, data, "--steps", 2, "--out", files / "tuned.npz")
    tuned = palrnn.load_model(files / "tuned.npz")
    assert (tuned.O.shape, tuned.n_inputs) == ((30, 2), 1)


def test_a_model_of_a_few_doses_has_the_orbits_between_them():
    rng = np.random.default_rng(0)
    rng.normal(size=2_500 + 60 + 75_000)  # These draws once gave a start outside the basin.
    trials = [
        pd.DataFrame({"x": rng.normal(logistic(r, 800), 0.01), "r": r})
        for r in (2.9, 3.2, 3.5, 3.7, 3.9)
    ]
    family = palrnn.fit(trials, inputs="r", method="evidence").model
    for r in (3.1, 3.35, 3.8):
        true, found = logistic(r, 2_000)[1_000:], palrnn.generate(family, 1_000, inputs=r)
        assert [found.min(), found.max()] == pytest.approx([true.min(), true.max()], abs=0.02)
