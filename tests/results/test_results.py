"""Every result can be read, drawn and tabled, in the recording's own terms."""

import pickle
from dataclasses import replace
from html import escape

import numpy as np
import pandas as pd
import pytest
from factories import random_model, simulate
from known_maps import lozi, map_model
from matplotlib import pyplot
from matplotlib.figure import Figure

import palrnn
from palrnn.analysis.conditions import Condition
from palrnn.results.lyapunov import Lyapunov
from palrnn.results.summary import number

NAME = r"<b>$\x{$"
MODEL = random_model(0).with_meta(channels=[NAME, "v"], units=["", "mV"], dt=1.0, time_unit="d")
DATES = pd.date_range("2020-01-01", periods=400)
TABLE = pd.DataFrame(simulate(MODEL, 800, 0), columns=[NAME, "v"]).assign(
    date=[*DATES, *DATES], trial=np.repeat(["rest", "<i>run"], 400)
)
FEW = {"window": 20, "windows": 2, "particles": 4}
SHORT = {"steps": 1000, "starts": 2}
BY_HAND = {"latent": 4, "gated": 2, "updates": 50, "steps": 20, "calibration": 0}
CALLS = {
    "fit": lambda: palrnn.fit(TABLE, **BY_HAND),
    "finetune": lambda: palrnn.finetune(MODEL, TABLE, method="calibrate", steps=1, validation=0.5),
    "forecast": lambda: palrnn.forecast(MODEL, TABLE, horizon=3),
    "backtest": lambda: palrnn.backtest(MODEL, TABLE, horizon=3, origins=4),
    "smooth": lambda: palrnn.smooth(MODEL, TABLE),
    "evaluate": lambda: palrnn.evaluate(MODEL, TABLE, **SHORT),
    "evidence": lambda: palrnn.evidence(MODEL, TABLE, **FEW, repeats=2),
    "curvature": lambda: palrnn.curvature(MODEL, TABLE, **FEW, tau=2, paths=4, probes=1),
    "regions": lambda: palrnn.regions(MODEL, steps=500),
    "lyapunov": lambda: Lyapunov(
        "chaotic",
        "A reason.",
        (0.5, -2.0),
        ((0.25, 0.75), (None, -1.0)),
        "per unit time",
        time_unit="d",
        model=MODEL,
        recording=palrnn.read(TABLE),
    ),
    "undecided": lambda: palrnn.lyapunov(TABLE[:20]),
    "diverged": lambda: palrnn.evaluate(lozi(3.0), palrnn.generate(lozi(), 800), **SHORT),
    "no fixed point": lambda: palrnn.regions(map_model([[0.0]], [1.0], 0, A=[1.0]), steps=500),
}


@pytest.fixture(scope="module")
def results():
    return {name: call() for name, call in CALLS.items()}


@pytest.mark.parametrize("name", CALLS)
def test_a_result_says_the_same_briefly_everywhere(results, name):
    result = results[name]
    _, *lines = repr(result).splitlines()
    assert len(repr(result)) < 900 and result.summary().startswith(lines[0])
    assert result.summary(verbose=True).startswith(lines[0])
    html = result._repr_html_()
    assert escape(lines[0]) in html and "<b>$" not in html and "<i>" not in html
    assert all(text in result.summary() and escape(text) in html for text in result.warnings)
    assert all("floor" in line for line in lines if "D_stsp" in line)
    assert pickle.loads(pickle.dumps(result.summary())) == result.summary()
    assert result.to_frame().empty == (name in ("undecided", "no fixed point"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CALLS)
def test_a_result_draws_itself(results, name):
    figure = results[name].plot()
    pyplot.close(figure)
    assert isinstance(figure, Figure) and any(axes.has_data() for axes in figure.axes)


@pytest.mark.parametrize("name", ["fit", "evaluate", "finetune", "lyapunov"])
def test_exponents_name_their_unit_of_time(results, name):
    assert results[name].to_frame().loc["lambda_1", "unit"] == "per day"
    assert "per day" in results[name].summary(verbose=True)


def test_frames_have_the_recordings_dates_names_units_and_trials(results):
    smoothed, ahead = results["smooth"], results["forecast"]
    frame = smoothed.to_frame()
    assert frame.index.names == ["trial", "date"]
    assert frame.loc[("<i>run", DATES[5]), "v_sd (mV)"] == smoothed.sd[405, 1]
    assert frame.loc[("rest", DATES[7]), "state_3"] == smoothed.states[7, 2]
    following = pd.date_range(DATES[-1], periods=4)[1:]
    assert list(ahead.to_frame().index) == list(following)
    np.testing.assert_array_equal(ahead.to_frame()[f"{NAME}_upper"], ahead.upper[:, 0])
    point = results["regions"].fixed_points[0]
    assert results["regions"].to_frame().loc["F1", "v (mV)"] == point.position[1]


def test_a_frame_of_scores_has_their_floors_and_intervals(results):
    for result in (results["fit"], results["evaluate"]):
        row = result.to_frame().loc["d_stsp"]
        assert (row["value"], row["floor"]) == (result.d_stsp, result.d_stsp_floor)
    row = results["lyapunov"].to_frame().loc["lambda_2"]
    assert (row["value"], row["lower"], row["upper"]) == (-2, -np.inf, -1)
    assert "0.5 (0.25 to 0.75), -2 (at most -1)" in results["lyapunov"].summary()


@pytest.mark.parametrize(
    ("name", "pooled"), [("fit", "lyapunov"), ("evaluate", "lyapunov"), ("lyapunov", "exponents")]
)
def test_each_condition_has_a_line_in_place_of_the_pooled_exponents(results, name, pooled):
    conditions = (
        Condition({"dose": 0.0}, "periodic", (0.0, -1.0)),
        Condition({"dose": 2.5}, "chaotic", (0.07, -3.0)),
    )
    result = replace(results[name], conditions=conditions, **{pooled: (0.777,)})
    text = result.summary(verbose=True)
    assert "At dose = 0: periodic. Lyapunov exponents per day: 0, -1." in text
    assert "At dose = 2.5: chaotic. Lyapunov exponents per day: 0.07, -3." in text
    assert "0.777" not in text and result.to_frame().loc["lambda_1 at dose = 2.5", "value"] == 0.07
    pyplot.close(figure := result.plot())
    drawn = [line.get_xydata().tolist() for line in figure.axes[-1].lines]
    assert drawn[:2] == [[[0, 0]], [[2.5, 0.07]]]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((0.90561,), "0.906"),
        ((-14.57, 0.021), "-14.6 ± 0.021"),
        ((1234.5,), "1234"),
        ((np.nan,), "-"),
    ],
)
def test_numbers_are_short(arguments, text):
    assert number(*arguments) == text
