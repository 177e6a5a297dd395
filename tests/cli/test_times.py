"""What is written has the recording's own times, dates and trial labels."""

import numpy as np
import pandas as pd
import pytest
from command_line import run_json
from factories import random_model, simulate

import palrnn

VALUES = pd.DataFrame(simulate(random_model(0), 60, 0), columns=["a", "b"])
CLOCKS = {
    "time_ms": 500 + 0.1 * np.arange(63),
    "timestamp": 1.7e9 + 0.125 * np.arange(63),
    "year": np.arange(1950, 2013),
    "date": pd.date_range("2020-01-01", periods=63, freq="MS"),
    "datetime": pd.date_range("2020-02-28 12:00", periods=63, freq="h"),
}
COMMANDS = {
    "smooth": (["smooth", "model.npz", "data.csv"], slice(60)),
    "forecast": (["forecast", "model.npz", "data.csv", "--horizon", 3], slice(60, 63)),
    "generate": (["generate", "model.npz", "--after", "data.csv", "--steps", 3], slice(60, 63)),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    palrnn.save_model(random_model(0), "model.npz")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", CLOCKS)
def test_the_clock_goes_on_in_text_and_in_an_archive(command, name):
    (line, rows), clock = COMMANDS[command], np.asarray(CLOCKS[name])
    VALUES.assign(**{name: clock[:60]}).to_csv("data.csv", index=False)
    for out in ("out.csv", "out.npz"):
        run_json(*line, "--out", out)
    for found in (pd.read_csv("out.csv")[name].to_numpy(), np.load("out.npz")["time"]):
        if clock.dtype.kind == "M":
            np.testing.assert_array_equal(pd.to_datetime(found), clock[rows])
        else:
            np.testing.assert_allclose(found, clock[rows], rtol=0, atol=1e-5)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("labels", [[30, 7, 12], ["rest", "a, b", "run"]])
def test_trials_keep_their_labels(command, labels):
    trial, time = np.repeat(labels, 20), np.tile(np.arange(-5, 15), 3)
    VALUES.assign(trial=trial, time=time).to_csv("data.csv", index=False)
    for out in ("out.tsv", "out.npz"):
        run_json(*COMMANDS[command][0], "--out", out)
    expected = (trial, time) if command == "smooth" else (trial[-3:], [15, 16, 17])
    for found in (pd.read_csv("out.tsv", sep="\t"), np.load("out.npz")):
        assert [list(found["trial"]), list(found["time"])] == list(map(list, expected))


def test_a_label_is_not_a_formula():
    VALUES.assign(trial=np.repeat(["=1+1", "b"], 30)).to_csv("data.csv", index=False)
    run_json(*COMMANDS["smooth"][0], "--out", "out.csv")
    assert pd.read_csv("out.csv")["trial"][0] == "'=1+1"


def test_a_continued_run_is_read_back_with_its_times():
    VALUES.assign(time=CLOCKS["time_ms"][:60]).to_csv("data.csv", index=False)
    for out in ("out.csv", "out.npz"):
        run_json("generate", "model.npz", "--after", "data.csv", "--steps", 30, "--out", out)
        again = palrnn.read(out)
        assert again.channels == ("a", "b") and again.times[0][0] == pytest.approx(506)
