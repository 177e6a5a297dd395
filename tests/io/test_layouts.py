"""Layouts that archives and instruments write. Each holds the two channels of VALUES."""

import numpy as np
import pandas as pd
import pytest
from command_line import run, run_json
from factories import random_model

import palrnn

ROWS = np.arange(600)
VALUES = np.round(np.c_[np.sin(0.21 * ROWS), np.cos(0.13 * ROWS)], 4)
MONTH = 365.25 / 12
START = pd.Timestamp("2023-05-02 08:00")
LAYOUTS = {
    "calendar": (
        "",
        lambda n: f"{1900 + n // 12},{n % 12 + 1},{1900 + (n + 0.5) / 12:.3f},",
        MONTH,
    ),
    "wrapping counter": (
        "%Sample Rate = 250 Hz\nSample Index,u,v\n",
        lambda n: f"{n % 256},",
        4e-3,
    ),
    "time base": ("X,u,v,Start,Increment,\nSequence,V,V,0,2e-06\n", lambda n: f"{n},", 2e-6),
    "quoted clock": (
        "'Time','u','v'\n'mm:ss','V','V'\n",
        lambda n: f"'0:{n * 0.004:06.3f}',",
        4e-3,
    ),
    "nanoseconds": (
        "time,u,v\n",
        lambda n: f"{(START + pd.Timedelta(2500 * n, 'ns')).isoformat(timespec='nanoseconds')},",
        2.5e-6,
    ),
    "coarse clock": ("time,u,v\n", lambda n: f"{n * 64 // 100 / 64:.3f},", 0.01),
    "month names": ("date,u,v\n", lambda n: f"{START + pd.DateOffset(months=n):%b-%Y},", MONTH),
    "named zone": ("time,u,v\n", lambda n: f"{START + pd.Timedelta(n, 'min')} CEST,", 60),
    "units of dashes": ("u,v\n-,-\n", lambda n: "", None),
}


def write(path, header, before=lambda n: "", encoding="utf-8"):
    rows = "".join(f"{before(n)}{u},{v}\n" for n, (u, v) in enumerate(VALUES))
    path.write_text(header + rows, encoding=encoding)
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_counters_and_calendars_give_the_step_and_are_no_channels(tmp_path, layout):
    header, before, dt = LAYOUTS[layout]
    series = palrnn.read(write(tmp_path / "a.csv", header, before))
    np.testing.assert_array_equal(series.trials, [VALUES])
    assert series.channels == (("u", "v") if header else ())
    assert series.dt == (dt and pytest.approx(dt, rel=2e-3))


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("rate,run\n", ("rate", "run")),
        ("x,x\n", ("x", "x_2")),
        ("nose,tail\nx,x\n", ("nose_x", "tail_x")),
        ('"left\nhand",right\n', ("left\nhand", "right")),
    ],
)
def test_names(tmp_path, header, names):
    series = palrnn.read(write(tmp_path / "a.csv", header))
    assert series.channels == names
    np.testing.assert_array_equal(series.trials, [VALUES])


def test_a_row_for_each_year_is_one_monthly_series(tmp_path, caplog):
    table = np.c_[1900 + np.arange(50), VALUES[:, 0].reshape(50, 12)]
    table[-1, -3:] = -99.99
    np.savetxt(tmp_path / "a.txt", table, ["%d"] + ["%.4f"] * 12)
    series = palrnn.read(tmp_path / "a.txt")
    np.testing.assert_array_equal(series.trials[0][:-3, 0], VALUES[:-3, 0])
    assert series.dt == pytest.approx(MONTH, rel=1e-3) and "--missing -99.99" in caplog.text


def test_the_user_says_what_no_rule_can_know(tmp_path):
    path = write(tmp_path / "a.csv", "1,2\n3,4\nток,фаза\n", encoding="cp1251")
    series = palrnn.read(path, encoding="cp1251", skip_rows=2)
    assert series.channels == ("ток", "фаза") and series.steps == 600


@pytest.mark.parametrize("names", [["+x", "-y"], ["1", "NA"], ["# a", "b,c"]])
def test_what_is_written_is_read_back(tmp_path, names):
    model, series = tmp_path / "model.npz", tmp_path / "run.csv"
    palrnn.save_model(random_model(0).with_meta(channels=names), model)
    run_json("generate", model, "--steps", 50, "--stochastic", "--out", series)
    assert palrnn.read(series).channels == tuple(names)


def test_escape_codes_in_a_name_are_shown_as_text(tmp_path):
    shown = run("inspect", write(tmp_path / "a.csv", "\x1b[31mred,v\n"))
    assert "31mred" in shown.stdout and "\x1b" not in shown.stdout + shown.stderr
