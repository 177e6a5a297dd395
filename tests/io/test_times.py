from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import palrnn


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def saved(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def test_a_clock_and_trial_labels_are_kept_with_skipped_steps_filled_in(tmp_path):
    times = np.delete(5 + 0.5 * np.arange(30), [7, 8])
    trial = np.repeat([30, 7, 12], 28)
    series = palrnn.read(saved(tmp_path / "a.csv", trial=trial, t_s=np.tile(times, 3), x=noise(84)))
    assert (series.trial_labels, series.time_name) == (("30", "7", "12"), "t_s")
    np.testing.assert_allclose(series.times_of(1), 5 + 0.5 * np.arange(30))
    np.testing.assert_allclose(series.times_after(2), [20, 20.5])
    frame = series.to_frame()
    assert frame.index.names == ["trial", "t_s"]
    assert frame.loc[("7", 5.5), "x"] == noise(84)[29]
    assert palrnn.read(frame).trial_labels == series.trial_labels


def test_uneven_times_are_the_files_own(tmp_path):
    times = np.cumsum(np.random.default_rng(1).uniform(0.5, 1.5, 50))
    series = palrnn.read(saved(tmp_path / "a.csv", time=times, x=noise(50)))
    np.testing.assert_array_equal(series.times[0], times)


@pytest.mark.parametrize(
    "freq", ["MS", "ME", "BME", "QS", "QE", "YS", "YE", "W", "D", "h", "250ms"]
)
def test_dates_go_on_as_the_calendar_does(tmp_path, freq):
    dates = pd.date_range("1958-03-01", periods=75, freq=freq)
    kept = dates[:60].delete([10, 11, 30])
    series = palrnn.read(saved(tmp_path / "a.csv", date=kept, x=noise(57)))
    np.testing.assert_array_equal(series.times[0], dates[:60])
    np.testing.assert_array_equal(series.times_after(15), dates[60:])


def test_business_days_go_on_without_weekends():
    dates = pd.bdate_range("2024-01-01", periods=40)
    series = palrnn.Series((noise(30, 1),), times=(dates[:30].to_numpy(),))
    np.testing.assert_array_equal(series.times_after(10), dates[30:])


def test_calendars_and_short_years_give_dates(tmp_path):
    dates = pd.date_range("1960-01-01", periods=200, freq="MS")
    spread = saved(tmp_path / "a.csv", year=dates.year, month=dates.month, x=noise(200))
    short = saved(tmp_path / "b.csv", date=dates.strftime("%d/%m/%y"), x=noise(200))
    for path in (spread, short):
        np.testing.assert_array_equal(palrnn.read(path).times[0], dates)


def test_files_label_their_trials_and_share_one_unit(tmp_path):
    a = saved(tmp_path / "a.csv", time_s=1 + np.arange(20) / 10, x=noise(20))
    b = saved(tmp_path / "b.csv", time_ms=3000 + 100 * np.arange(20), x=noise(20))
    series = palrnn.read([a, b])
    assert series.trial_labels == ("a.csv", "b.csv")
    np.testing.assert_allclose(series.times[1], 3 + np.arange(20) / 10)


def test_another_dt_replaces_numbers_but_not_dates(tmp_path):
    numbers = saved(tmp_path / "a.csv", time=100 + np.arange(20), x=noise(20))
    np.testing.assert_allclose(palrnn.read(numbers, dt=0.5).times_of(0), np.arange(20) / 2)
    assert palrnn.read(numbers, dt=1).times_of(0)[0] == 100
    dates = pd.date_range("2020-01-01", periods=20, freq="MS")
    dated = palrnn.read(saved(tmp_path / "b.csv", date=dates, x=noise(20)), dt=1)
    np.testing.assert_array_equal(dated.times[0], dates)
    assert replace(dated, trials=(noise(5, 1),)).times_of(0).tolist() == [0, 1, 2, 3, 4]


def test_a_series_shows_its_names_as_text_in_a_notebook():
    page = palrnn.Series((noise(500, 1),), ("<b>x",), dt=0.1, time_unit="<i>")._repr_html_()
    assert "&lt;b&gt;x" in page and "<i>" not in page and len(page) < 2000
