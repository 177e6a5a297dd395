"""Recordings as instruments make them, each with the right answer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from command_line import run
from factories import random_factors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import odeint, quad
from scipy.interpolate import CubicSpline
from scipy.signal import butter, filtfilt, lfilter, welch

import palrnn
from palrnn.data.preparation import prepare
from palrnn.data.recording import Recording
from palrnn.data.skew import choose_transform
from palrnn.data.time_scale import noise_between
from palrnn.data.uneven import is_uneven
from palrnn.fitting import attempts, plan
from palrnn.fitting.attempts import Task
from palrnn.fitting.forecast.sizes import SMALL, forecast_settings
from palrnn.fitting.sensor.colour import filter_stride, spaced
from palrnn.model.disturbance import Colour, Disturbance, Drift
from palrnn.model.transform import Transform
from palrnn.settings.data import PrepareSettings
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.settings.sensor import SensorChoice, SensorParts

ROWS = np.arange(6000)


def lorenz(times):
    def field(s, _):
        return 10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]

    return odeint(field, [-5, -7, 20], times, rtol=1e-10)


def cycle(rows):
    return odeint(lambda s, _: (s[1], (1 - s[0] ** 2) * s[1] - s[0]), [2, 0], 0.1 * np.arange(rows))


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def assert_sees_lorenz(values, clean, part, **reading):
    fit = palrnn.fit(values, method="evidence", **reading)
    assert fit.dynamics == "chaotic" and fit.lyapunov[0] == pytest.approx(0.906, rel=0.15)
    assert len(fit.sensor) == 1 and part in fit.sensor[0]
    smoothed = palrnn.smooth(fit.model, values)
    assert 0.88 < np.mean(np.abs(smoothed.mean - clean) < 1.96 * smoothed.sd) < 0.998
    return fit


def test_red_noise_is_not_taken_for_dynamics():
    clean, red = lorenz(0.01 * ROWS), lfilter([0.19**0.5], [1, -0.9], normal((6000, 3)), axis=0)
    fit = assert_sees_lorenz(clean + 0.1 * clean.std(axis=0) * red, clean, "coloured", dt=0.01)
    assert fit.model.sensor.disturbance.parts[0].partials == pytest.approx([0.9], abs=0.03)
    assert "Sensor: coloured noise of" in fit.summary()


def test_the_bands_cover_the_mean_of_slow_noise():
    """No fit can tell that mean from the system's own."""
    clean, slow = lorenz(0.01 * ROWS), lfilter([0.02**0.5], [1, -0.99], normal((6000, 3)), axis=0)
    assert_sees_lorenz(clean + 0.2 * clean.std(axis=0) * slow, clean, "coloured", dt=0.01)


def test_a_fast_signal_does_not_make_red_noise_look_filtered():
    clean, slow = lorenz(0.04 * ROWS), lfilter([0.02**0.5], [1, -0.99], normal((6000, 3)), axis=0)
    recording = Recording([clean / clean.std(axis=0) + 0.3 * slow])
    assert filter_stride(recording) == 1


def test_only_a_channel_that_comes_near_zero_gets_a_floor():
    skewed = np.random.default_rng(0).gamma(4, size=(2000, 1)) + np.array([0, 5])
    assert choose_transform([skewed[:1500]], [skewed[1500:]], None).applies.tolist() == [
        True,
        False,
    ]


def test_hum_is_found_with_its_period():
    clean, hum = lorenz(0.01 * ROWS), np.sin(2 * np.pi * ROWS / 7.3)[:, None]
    values = clean + clean.std(axis=0) * (0.05 * normal(clean.shape) + 0.1 * hum)
    assert_sees_lorenz(values, clean, "every 0.073", dt=0.01)


def test_noise_behind_a_low_pass_filter_is_not_taken_for_dynamics():
    clean = lorenz(0.01 * ROWS)
    values = filtfilt(*butter(4, 0.2), clean + 0.1 * clean.std(0) * normal(clean.shape), axis=0)
    assert_sees_lorenz(values, clean, "coloured", dt=0.01)


def test_spacing_keeps_the_first_value_of_each_stretch_and_all_inputs():
    rows = np.array([[np.nan, 1, 2, 3, 4, np.nan, np.nan], [0, 1, 2, 3, 4, 5, 6], [7] * 7]).T
    (kept,) = spaced(Recording([rows], 1), 3).rows
    assert [np.flatnonzero(np.isfinite(one)).tolist() for one in kept.T[:2]] == [[1, 3], [0, 3, 6]]
    assert (kept[:, 2] == 7).all()


def test_uneven_times_are_used():
    times = np.cumsum(np.random.default_rng(0).uniform(0.005, 0.035, 4000))
    clean = lorenz(times)
    table = pd.DataFrame(clean + 0.02 * clean.std(0) * normal(clean.shape), columns=list("xyz"))
    fit = assert_sees_lorenz(table.assign(time=times), clean, "uneven times")
    ahead = palrnn.forecast(
        fit.model, table.assign(time=times)[:3980], times=times[3980:] - times[3979]
    )
    assert_allclose(ahead.mean, clean[3980:], atol=1.5)
    assert_allclose(ahead.series.times[0], times[3980:], atol=1e-8)
    steps = palrnn.generate(fit.model, 3)
    free = palrnn.generate(fit.model, times=np.array([0, 1.5]) * fit.model.meta["dt"])
    assert_allclose(free, [steps[0], steps[1:].mean(axis=0)])


@pytest.mark.parametrize(
    "late", [0.3 * np.random.default_rng(0).random(2000), 9.9 - 0.99 * (ROWS[:2000] % 10)]
)
def test_late_stamps_of_even_rows_are_not_taken_for_uneven_times(late):
    table = pd.DataFrame({"time": ROWS[:2000] + late, "x": cycle(2000)[:, 0]})
    assert not is_uneven(palrnn.read(table))


@pytest.mark.parametrize("jitter", [0, 0.9])
def test_channels_may_each_have_times_of_their_own(tmp_path, jitter):
    rng, whole = np.random.default_rng(0), CubicSpline(0.1 * np.arange(3000), cycle(3000))
    parts = []
    for n, (name, step) in enumerate({"x": 0.2, "v": 0.31}.items()):
        times = 0.07 * n + np.cumsum(step * (1 + jitter * rng.uniform(-1, 1, int(200 / step))))
        parts.append(pd.DataFrame({"time": times, name: rng.normal(whole(times)[:, n], 0.05)}))
    table = pd.concat(parts).sort_values("time")
    table.to_csv(file := tmp_path / "two.csv", index=False)
    model = palrnn.fit(file, method="evidence", out=tmp_path / "m.npz").model
    ahead = palrnn.forecast(model, file, times=[10, 20, 30], members=100)
    assert_allclose(ahead.mean[:, 0], whole(ahead.series.times[0])[:, 0], atol=0.4)
    assert not run("smooth", tmp_path / "m.npz", file, "-o", tmp_path / "s.csv").status
    assert_allclose(
        pd.read_csv(tmp_path / "s.csv")["x_mean"], whole(table["time"])[:, 0], atol=0.15
    )


def test_chosen_times_are_days_after_the_last_month(monkeypatch):
    monkeypatch.setattr(plan.Plan, "rounds", lambda _: [[Task(None)]])
    months = pd.date_range(end="1999-12-01", periods=200, freq="MS")
    table = pd.DataFrame({"x": np.sin(ROWS[:200]) + 0.1 * normal(200)}, index=months)
    ahead = palrnn.forecast(palrnn.fit(table).model, table, times=[31, 365], members=10)
    assert list(ahead.series.times[0]) == [np.datetime64("2000-01-01"), np.datetime64("2000-11-30")]


def test_the_noise_between_uneven_times_is_found():
    times = np.cumsum(np.random.default_rng(1).uniform(0.02, 0.2, 20_000))
    values = np.c_[np.sin(times) + 0.03 * normal(20_000)]
    assert noise_between(times, values) == pytest.approx([0.03**2], rel=0.08)


def test_a_cycle_on_a_rising_baseline_is_periodic_and_its_forecast_rises():
    truth = cycle(4600)[:, 0] + 3 * np.arange(4600) / 4000
    values = truth[:4000] + 0.07 * normal(4000)
    fit = palrnn.fit(values, method="evidence")
    assert (fit.dynamics, fit.sensor) == ("periodic", ("a drifting baseline",))
    assert "drift" not in [one.kind for one in fit.warnings]
    ahead = palrnn.forecast(fit.model, values, horizon=600, members=200).mean[:, 0]
    assert np.abs(ahead - truth[4000:])[-130:].mean() < 0.15
    free = palrnn.generate(fit.model, 50, after=values)[:, 0]
    assert np.abs(free - truth[4000:4050]).mean() < 0.1
    slope = np.polyfit(np.arange(4000), palrnn.smooth(fit.model, values).baseline[:, 0], 1)[0]
    assert slope == pytest.approx(3 / 4000, rel=0.03)


@pytest.mark.slow
def test_the_forecast_fit_follows_a_baseline_too(monkeypatch):
    def rounds(self):
        return [[Task(forecast_settings(self.train, 1, SMALL), parts=self.forced)]]

    monkeypatch.setattr(plan.Plan, "rounds", rounds)
    truth = cycle(4200)[:, 0] + 8 * np.arange(4200) / 4000
    values = truth[:4000] + 0.07 * normal(4000)
    fit = palrnn.fit(values, sensor="drift")
    assert (fit.method, fit.dynamics) == ("forecast", "periodic")
    ahead = palrnn.forecast(fit.model, values, horizon=200, members=200).mean[:, 0]
    assert np.abs(ahead - truth[4000:]).mean() < 0.25


def test_the_power_of_drift_is_that_of_a_random_walks_spectrum():
    walk = Drift(np.array([[0.04, 1e-18]]), np.ones((1, 2)), np.ones(1), np.array(10.0))
    _, power = welch(np.cumsum(0.2 * normal(200_000)), nperseg=400, return_onesided=False)
    assert Disturbance((walk,)).drift_power(20) == pytest.approx([power[20]], rel=0.15)


def test_a_random_walk_is_not_searched_for_a_system_under_its_drift():
    result = palrnn.lyapunov(np.cumsum(normal(20_000, seed=3)))
    assert (result.verdict, result.model) == ("undecided", None)


def test_coloured_noise_that_hides_wrong_dynamics_does_not_end_the_search():
    data = prepare(palrnn.read(lorenz(0.01 * ROWS) + 0.2 * normal((6000, 3))), PrepareSettings())
    idle = random_factors(0, channels=3)
    slow = Disturbance((Colour(np.array([0.99]), np.full(3, 1.0)),))
    idle = replace(idle, Q=np.full(3, 1e-9), disturbance=slow)
    task = Task(EvidenceFitSettings(), parts=SensorParts(colour=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attempts, "_are_white", lambda *_: True)
        attempt = attempts.Problem(data).attempt(task, idle, 0, np.inf)
    assert attempt.verdict.long_runs == "poor" and not attempt.is_deterministic


def test_a_cycle_under_white_noise_gets_no_part():
    assert palrnn.fit(cycle(3000) + 0.1 * normal((3000, 2)), method="evidence").sensor == ()


@pytest.mark.parametrize("mean", [0.5, 50])
def test_counts_are_never_forecast_below_zero(monkeypatch, mean):
    monkeypatch.setattr(plan.Plan, "rounds", lambda _: [[Task(None)]])
    counts = np.random.default_rng(0).poisson(rates := mean * np.exp(cycle(2000)[:, 0]))
    model = palrnn.fit(counts).model
    assert palrnn.forecast(model, counts, horizon=100, members=200).ensemble.min() >= 0
    smoothed = palrnn.smooth(model, counts).mean[:, 0]
    # The likeliest rates of small counts lie a little below their mean.
    assert smoothed.mean() == pytest.approx(rates.mean(), rel=0.1 if mean < 1 else 0.05)
    assert np.mean((smoothed - rates) ** 2) < np.mean((counts - rates) ** 2)


def test_the_evidence_of_a_transformed_model_is_a_density_over_the_data(monkeypatch, tmp_path):
    monkeypatch.setattr(plan.Plan, "rounds", lambda _: [[Task(None)]])
    values = np.exp(lfilter([0.3], [1, -0.9], normal(2000)))
    fit = palrnn.fit(values, sensor="log", out=tmp_path / "m.npz")
    model = palrnn.load_model(tmp_path / "m.npz")
    logs = np.log1p(values / model.data_offset)
    plain = palrnn.fit(logs, sensor="white")
    jacobian = -np.log(values + model.data_offset)
    assert fit.validation_evidence == pytest.approx(
        plain.validation_evidence + jacobian[1700:].mean(), abs=1e-4
    )
    own, other = (
        palrnn.evidence(*pair).log_evidence_per_step
        for pair in ((model, values), (plain.model, logs))
    )
    assert own == pytest.approx(other + jacobian.mean(), abs=1e-4)


@given(st.sampled_from([0.0, 0.5, 1.0]), st.floats(0.01, 100), st.floats(0, 1000))
def test_a_transform_is_undone_and_is_the_integral_of_its_slope(power, offset, value):
    transform = Transform(np.array([power]), np.array([offset]))
    found = transform(np.array([value]))
    assert transform.undone(found) == pytest.approx([value], abs=1e-9)
    area = quad(lambda y: transform.slopes(np.array([y]))[0], 0, value, limit=200)[0]
    assert found == pytest.approx([area], rel=1e-5)


def test_the_words_for_a_sensor_are_read_as_people_type_them():
    parsed = SensorChoice.parse(" Drift, no-color,hum = 0.02, log", dt=0.001)
    assert parsed == SensorChoice(SensorParts(drift=True, hum=(20,)), ("colour",), 0.0)
    white = SensorChoice(SensorParts(), ("colour", "drift", "hum"), 1, counts=False)
    assert SensorChoice.parse("white") == white


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensor": "pink"}, "not 'pink'"),
        ({"sensor": "hum=1"}, "at least two rows"),
        ({"sensor": "drift,no-drift"}, "both force and forbid drift"),
        ({"sensor": "drift", "tau": 4}, "teacher forcing takes all noise for white"),
        ({"sensor": "log"}, r"row 2 .*channel 'x2'.* is negative"),
    ],
)
def test_a_sensor_that_cannot_be_is_refused(options, message):
    with pytest.raises(palrnn.InputError, match=message):
        palrnn.fit(cycle(500), **options)
