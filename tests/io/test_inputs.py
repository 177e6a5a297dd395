import numpy as np
import pandas as pd
import pytest
from factories import random_factors

from palrnn import InputError, Series, read
from palrnn.io import inputs
from palrnn.model.model import as_model

X = np.random.default_rng(0).normal(size=(40, 2))
K = np.arange(40.0)
DRIVES = {
    "constant": np.full(40, 3.0),
    "step": 1.0 * (K >= 20),
    "pulses": K % 2,
    "ramp": K / 10,
    "count": K,
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_inputs(source, names, count):
    model = as_model(random_factors(0, inputs=count)).with_meta(inputs=names)
    return inputs.read_inputs(source, model)


def saved(path, header=True, **columns):
    pd.DataFrame(columns).to_csv(path, index=False, header=header)
    return path


@pytest.mark.parametrize("name", ["dose", "run", "step", "T"])
@pytest.mark.parametrize("drive", DRIVES.values(), ids=DRIVES)
def test_an_input_is_never_taken_for_labels_or_time(name, drive):
    both = saved("both.csv", **{name: drive}, x=X[:, 0], y=X[:, 1])
    apart = saved("data.csv", x=X[:, 0], y=X[:, 1]), saved("u.csv", **{name: drive})
    for series in (read(both, inputs=name), read(both, inputs=1), read(apart[0], inputs=apart[1])):
        assert (series.channels, series.inputs.channels, series.dt) == (("x", "y"), (name,), None)
        np.testing.assert_array_equal(series.trials, [X])
        np.testing.assert_array_equal(series.inputs.trials, [drive[:, None]])
    for source in (both, apart[1], saved("bare.csv", header=False, u=drive), drive):
        np.testing.assert_array_equal(read_inputs(source, [name], 1).trials, [drive[:, None]])


def test_inputs_follow_the_trials_and_are_no_channels_even_if_chosen():
    dose = np.repeat([5.0, 2.0], 20)
    path = saved("a.csv", t=K % 20 / 4, dose=dose, x=X[:, 0], y=X[:, 1])
    series = read(path, inputs="dose", trial_column="dose", columns=["y", "dose"])
    assert (series.channels, series.dt, series.inputs.dt) == (("y",), 0.25, 0.25)
    np.testing.assert_array_equal(series.inputs.trials, dose.reshape(2, 20, 1))


def test_inputs_are_reversed_with_the_rows():
    series = read(saved("a.csv", time=K[::-1], x=X[:, 0], u=X[:, 1]), inputs="u")
    np.testing.assert_array_equal(series.inputs.trials, [X[::-1, 1:]])
    with pytest.raises(InputError, match="not in the order of time"):
        read("a.csv", inputs=K)


def test_columns_of_an_array_a_series_or_an_archive():
    np.savez("a.npz", data=X, stimulus=K)
    named = Series((np.c_[X, K],), ("x", "y", "u"))
    once = read(named, inputs="u")
    for series in (read(np.c_[K, X], inputs=1), once, read(once, inputs="u"), read(once)):
        np.testing.assert_array_equal(series.trials, [X])
        np.testing.assert_array_equal(series.inputs.trials, [K[:, None]])
    series = read("a.npz", inputs="stimulus")
    np.testing.assert_array_equal(np.c_[series.trials[0], series.inputs.trials[0]], np.c_[X, K])


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ([K, K[:30]], np.r_[K, K[:30]]),
        (np.r_[K, K[:30]], np.r_[K, K[:30]]),
        ([pd.Series(K), pd.DataFrame(K[:30])], np.r_[K, K[:30]]),
        ([0.5, 2], np.repeat([0.5, 2], [40, 30])),
        (np.array([1, 2]), np.repeat([1, 2], [40, 30])),
        ([K, 7.0], np.r_[K, np.full(30, 7)]),
        (1.5, np.full(70, 1.5)),
    ],
)
def test_inputs_from_python(inputs, expected):
    first, second = read([X, X[:30]], inputs=inputs).inputs.trials
    np.testing.assert_array_equal(first[:, 0], expected[:40])
    np.testing.assert_array_equal(second[:, 0], expected[40:])


def test_a_file_of_inputs_for_each_data_file_is_matched_by_name():
    data = [saved(f"{n}.csv", time=K / 2, x=X[:, n]) for n in range(2)]
    inputs = [saved("u.csv", time=K / 2, a=K, b=-K), saved("v.csv", b=-K, a=K)]
    series = read(data, inputs=inputs)
    assert series.inputs.channels == ("a", "b")
    np.testing.assert_array_equal(series.inputs.trials, [np.c_[K, -K]] * 2)


def test_a_models_inputs_by_name_or_else_by_position():
    named = saved("u.csv", time=K / 2, b=X[:, 1], other=K, A=X[:, 0])
    timed = saved("v.csv", header=False, time=K / 2, a=X[:, 0], b=X[:, 1])
    np.savez("w.npz", lfp=np.ones((7, 3)), b=X[:, 1], a=X[:, 0])
    for source in (named, timed, "w.npz", X):
        np.testing.assert_array_equal(read_inputs(source, ["a", "b"], 2).trials, [X])
    assert read_inputs(timed, [], 2).dt == 0.5
    assert read_inputs(timed, [], 3).n_channels == 3
    with pytest.raises(InputError, match=r"u\.csv has no column 'c'"):
        read_inputs(named, ["c"], 1)
    with pytest.raises(InputError, match="2 columns of inputs, but the model takes 1: 'a'"):
        read_inputs(X, ["a"], 1)


@pytest.mark.parametrize(
    ("text", "inputs", "message"),
    [
        ("x,u\n1,2\n5,\n3,4\n", "u", r"a.csv, row 3, column 'u': the input is missing"),
        ("1.5,2\n5,NA\n3,4\n", 2, r"a.csv, row 2, column 2: the input is missing"),
        ("x,u\n1,2\n5,on\n3,4\n", "u", r"a.csv, row 3, column 'u': 'on' is not a finite"),
        ("x,u\n1,2\n5,inf\n3,4\n", "u", r"row 3, column 'u': the input is infinite"),
        ("time,x,u\n0,1,2\n1,5,1\n2,4,1\n4,3,4\n", "u", r"row 4, column 'u'.*skipped steps"),
        ("x,u\n1,2\n5,1\n", "v", r"a.csv has no column 'v'"),
        ("u\n1\n5\n", "u", "no column left"),
        ("x\n1\n5\n", "u.csv", r"u.csv has 40 steps of inputs, but a.csv has 2 steps"),
        ("x\n1\n5\n", ["u.csv"] * 3, "3 sets of inputs for 1 trials"),
        ("x\n1\n5\n", "absent.csv", "absent.csv: No such file"),
        ("x\n1\n5\n", ["u.csv", "x"], "columns or files, not both"),
        ("x\n1\n5\n", np.array([1, np.nan]), r"the inputs, row 2 .*column 1: the input is missing"),
        ("x\n1\n5\n\n2\n", "a.csv", r"a.csv, row 4, column 'x': the input is missing"),
    ],
)
def test_bad_inputs_are_refused_with_their_place(tmp_path, text, inputs, message):
    (tmp_path / "a.csv").write_text(text)
    saved("u.csv", u=K)
    with pytest.raises(InputError, match=message):
        read("a.csv", inputs=inputs)


@pytest.mark.parametrize("inputs", [[1, 2], [24, 28]])
def test_whole_numbers_are_not_guessed_to_be_constants(inputs):
    with pytest.raises(InputError, match="constant input as a float"):
        read([np.c_[X, X]] * 2, inputs=inputs)
