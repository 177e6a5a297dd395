"""Inputs that are text."""

import numpy as np
import pandas as pd
import pytest
from command_line import run_json

import palrnn
from palrnn.analysis.conditions import Condition, compared

ROWS = 600
RATES = {"none": 3.3, "drug 2": 3.9}


def logistic(rate, seed):
    path = [0.3]
    for _ in range(ROWS - 1):
        path.append(rate * path[-1] * (1 - path[-1]))
    return np.random.default_rng(seed).normal(path, 0.005)


TABLE = pd.concat(
    pd.DataFrame({"x": logistic(rate, n), "group": label})
    for n, (label, rate) in enumerate(RATES.items())
)


def summary(series):
    pairs = zip(series.trials, series.inputs.trials, strict=True)
    return series.inputs.channels, sorted(
        (own[0].tolist(), x.round(9).tolist()) for x, own in pairs
    )


def test_every_layout_gives_the_same_trials(tmp_path):
    clean = palrnn.read(TABLE.reset_index(drop=True), inputs="group")
    assert clean.inputs.channels == ("group=drug 2", "group=none") and len(clean.trials) == 2
    timed = TABLE.rename_axis("time").reset_index()
    layouts = {
        "by time": timed.sort_values("time"),
        "first row only": TABLE.assign(group=TABLE["group"].mask(TABLE["group"].duplicated(), "")),
        "padded": TABLE.assign(group=" " + TABLE["group"]),
        "trials that restart": TABLE.assign(trial=1),
        **dict(list(TABLE.groupby("group"))),
    }
    for name, table in layouts.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    for names in (*([name] for name in layouts if name not in RATES), RATES):
        files = [tmp_path / f"{name}.csv" for name in names]
        assert summary(palrnn.read(files, inputs="group")) == summary(clean), names


def test_a_label_that_comes_and_goes_is_a_stimulus_and_lasts_through_skipped_rows():
    table = pd.DataFrame(
        {
            "time": range(400),
            "x": np.sin(range(400)),
            "light": np.tile(np.repeat(["on", "off"], 20), 10),
        }
    )
    (inputs,) = palrnn.read(table.drop(5), inputs="light").inputs.trials
    np.testing.assert_array_equal(inputs[:, 1], table["light"] == "on")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("Drug 2", "only in how it is typed"),
        ("non", "misspelt"),
        (None, "row 8, column 'group': '' is no label"),
        ("NA", "row 8, column 'group': 'NA' is no label"),
        ("3", "or else only labels"),
    ],
)
def test_a_doubtful_label_is_named(cell, cause):
    table = TABLE.reset_index(drop=True)
    table.loc[7 : 7 + 5 * (cell == "Drug 2"), "group"] = cell
    with pytest.raises(palrnn.InputError, match=cause):
        palrnn.read(table, inputs="group")


@pytest.fixture(scope="module")
def fit():
    data = TABLE.reset_index(drop=True)
    return palrnn.fit(data, inputs="group", method="evidence", states=1, ensemble=5)


def test_each_label_has_its_results_and_their_difference_an_interval(fit):
    for conditions in fit.conditions, palrnn.attractors(fit.model).conditions:
        drug, none = conditions
        assert (drug.inputs, drug.dynamics, none.dynamics) == (
            {"group": "drug 2"},
            "chaotic",
            "periodic",
        )
        low, high = none.difference_interval
        assert (low is None or low < none.difference) and none.difference < high < 0
    assert "lambda_1 less that at group = drug 2" in fit.summary()


def test_a_label_is_a_factor_in_the_equations(fit):
    law = palrnn.equations(fit.model, TABLE.reset_index(drop=True), kind="map").equations["x"]
    assert (law["x"], law["x**2"]) == pytest.approx((3.9, -3.9), rel=0.01)
    assert any("group[none]" in term for term in law) and not any("drug" in term for term in law)
    alone = palrnn.equations(fit.model, TABLE.query("group == 'drug 2'"), kind="map").equations["x"]
    assert alone == pytest.approx({"x": 3.9, "x**2": -3.9}, rel=0.01)


def test_later_commands_take_some_of_the_labels_and_refuse_others(fit, tmp_path):
    palrnn.save_model(fit.model, file := tmp_path / "model.npz")
    cycle = [0.4794, 0.8236]
    for inputs in "none", pd.DataFrame({"group": ["none"] * 2}):
        np.testing.assert_allclose(
            np.sort(palrnn.generate(file, 2, inputs=inputs)[:, 0]), cycle, atol=0.02
        )
    assert run_json("generate", file, "--steps", "2", "--inputs", "drug 2")
    one = TABLE.query("group == 'none'")
    np.testing.assert_allclose(
        np.sort(palrnn.forecast(file, one, horizon=2).mean[:, 0]), cycle, atol=0.02
    )
    with pytest.raises(palrnn.InputError, match="has not seen the label 'sham'"):
        palrnn.smooth(file, one.assign(group="sham"))
    with pytest.raises(palrnn.InputError, match="has the labels 'drug 2', 'none', and not 'sham'"):
        palrnn.generate(file, 2, inputs="sham")


def test_the_interval_of_a_difference_adds_the_errors_in_squares():
    first = Condition({"c": "a"}, "chaotic", (1.0,), (), ((0.7, 1.3),))
    second = Condition({"c": "b"}, "chaotic", (2.0,), (), ((1.6, None),))
    assert compared([first, second])[1].difference_interval == (pytest.approx(0.5), None)
