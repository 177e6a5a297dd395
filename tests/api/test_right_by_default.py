"""Results that must be right with no settings, each on a system whose answer is known."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint
from scipy.signal import lfilter

import palrnn
from palrnn.analysis.spectra import amplitude_spread
from palrnn.data.time_scale import time_scale
from palrnn.inference.filter import filter_windows
from palrnn.inference.lane_evidence import filter_in_lanes
from palrnn.model.gates import gate_values
from palrnn.model.model import as_model
from palrnn.model.rounded_gates import Factors


def orbit(velocity, start, dt, rows):
    times = dt * np.arange(rows)
    return odeint(lambda state, _: velocity(*state), start, times, rtol=1e-9, atol=1e-9)


def noisy(values, share, seed=0):
    return np.random.default_rng(seed).normal(values, share * values.std(axis=0))


def lorenz(x, y, z):
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


ON_THE_ATTRACTOR = [-5.66, -8.0, 20.0]


@pytest.fixture(scope="module")
def recording():
    return noisy(orbit(lorenz, ON_THE_ATTRACTOR, 0.01, 12_000), 0.05)


@pytest.fixture(scope="module")
def model(recording):
    return palrnn.fit(recording[:5_000], dt=0.01, method="evidence").model


def test_forecast_bands_hold_although_the_fit_left_almost_no_process_noise(model, recording):
    assert model.factors.Q.max() < 1e-6
    held = []
    for origin in range(5_000, 11_900, 300):
        ahead = palrnn.forecast(model, recording[:origin], horizon=100, members=200)
        future = recording[origin : origin + 100]
        held.append(np.mean((ahead.lower < future) & (future < ahead.upper)))
    assert 0.8 < np.mean(held) < 0.98


def test_the_filter_finds_the_data_again_after_a_jump(model, recording):
    rows = model.to_model_units(np.r_[recording[:300], recording[2_000:2_300]])
    (lost,), (found,) = filter_in_lanes(model.factors, [rows]), filter_windows(model, [rows])
    assert np.std(lost.means[350:] - rows[350:]) > 0.3
    assert np.std(found.means[350:] - rows[350:]) < 0.1
    assert found.increments.sum() > lost.increments.sum() + 1_000


def test_a_filter_that_recovers_predicts_each_row_from_the_earlier_ones_alone(model, recording):
    rows = model.to_model_units(np.r_[recording[:300], recording[2_000:2_030]])
    whole, part = filter_windows(model, [rows, rows[:308]])
    assert whole.increments[:308] == pytest.approx(part.increments)


def test_a_clean_recording_is_not_taken_for_a_linear_one():
    clean = orbit(lorenz, ON_THE_ATTRACTOR, 0.01, 5_000)
    fitted = palrnn.fit(clean, dt=0.01, method="evidence").model
    result = palrnn.evidence(fitted, clean)
    assert result.linear_evidence_per_step > result.log_evidence_per_step
    assert not any("linear model" in warning for warning in result.warnings)


def test_an_oversampled_recording_is_chaotic_in_every_command():
    values = noisy(orbit(lorenz, ON_THE_ATTRACTOR, 0.001, 50_000), 0.05)
    result = palrnn.fit(values, dt=0.001, method="evidence")
    assert (result.dynamics, result.lyapunov[0]) == ("chaotic", pytest.approx(0.9, abs=0.2))
    assert palrnn.evaluate(result.model, values[:10_000], starts=2).status == "chaotic"


@pytest.mark.parametrize("seed", range(4))
def test_noise_on_a_slow_signal_is_no_rhythm(seed):
    values = noisy(orbit(lorenz, [-7 + seed, -7, 27], 0.001, 20_000), 0.05, seed)
    assert 500 < time_scale([values / values.std(axis=0)]).period < 1_000


@pytest.mark.slow
def test_a_cycle_that_noise_kicks_is_periodic():
    x, v, path = 2.0, 0.0, []
    for kick in np.random.default_rng(0).normal(0, 0.03, 30_000):
        x, v = x + 0.01 * v, v + 0.01 * ((1 - x * x) * v - x) + kick
        path.append((x, v))
    assert palrnn.lyapunov(noisy(np.array(path[::15]), 0.05), states=2).verdict == "periodic"


@pytest.mark.parametrize("seed", range(5))
def test_the_amplitude_tells_a_cycle_under_noise_from_a_damped_system(seed):
    kicks = np.random.default_rng(seed).normal(size=4_400)
    seasons = 8 * np.sin(2 * np.pi * np.arange(4_400) / 365.25) + lfilter([2], [1, -0.7], kicks)
    damped = lfilter([1], [1, -2 * 0.97 * np.cos(0.3), 0.97**2], kicks)
    assert amplitude_spread([seasons[:, None]]) < 0.15
    rayleigh = np.sqrt(4 / np.pi - 1)
    assert amplitude_spread([damped[:, None]]) == pytest.approx(rayleigh, abs=0.1)


@pytest.fixture(scope="module")
def doses():
    def rossler(c):
        return lambda x, y, z: (-y - z, x + 0.2 * y, 0.2 + z * (x - c))

    both = [orbit(rossler(c), [1, 1, 0], 0.2, 3_500)[500:] for c in (3.5, 5.7)]
    return [
        pd.DataFrame(noisy(values, 0.05, dose), columns=list("xyz")).assign(dose=dose)
        for dose, values in enumerate(both)
    ]


def check_conditions(found, leading):
    control, drug = found
    assert (control.inputs, control.dynamics) == ({"dose": 0}, "periodic")
    assert (drug.inputs, drug.dynamics) == ({"dose": 1}, "chaotic")
    assert control.lyapunov[0] == pytest.approx(0, abs=0.005)
    assert drug.lyapunov[0] == pytest.approx(0.071, abs=0.02)
    assert leading == drug.lyapunov


def test_each_dose_has_its_own_exponents(doses):
    result = palrnn.fit(doses, inputs="dose", dt=0.2, method="evidence")
    check_conditions(result.conditions, result.lyapunov)
    scores = palrnn.evaluate(result.model, doses, starts=2)
    check_conditions(scores.conditions, scores.lyapunov)


@pytest.mark.slow
def test_each_dose_has_its_own_verdict(doses):
    result = palrnn.lyapunov(doses, inputs="dose", dt=0.2)
    check_conditions(result.conditions, result.exponents)
    assert result.reason.startswith("At dose = 1")


def with_a_cliff():
    """x′ = x / 2 near 0, with an unstable point near 40. Beyond that, runs escape."""
    U, b = np.array([[1.0, -20.0]]), np.array([-30.0])
    V = np.array([[2.0, -0.5, 0.0, 0.0]])
    assert gate_values(b) == 0
    return Factors(U, b, V, [1e-4], [1e-2], [0.0], [[1.0]], starts=[[45.0], [0.5]])


@pytest.mark.parametrize("seed", range(4))
def test_a_run_begins_in_the_basin_of_the_inputs_that_it_is_given(seed):
    driven = as_model(with_a_cliff())
    for run in (
        palrnn.generate(driven, 5, inputs=0.0, seed=seed),
        palrnn.generate(driven.at_inputs([0.0]), 5, seed=seed),
    ):
        assert run == pytest.approx(0, abs=1e-6)


def test_fixed_points_far_from_the_data_are_left_out(model):
    cliff = as_model(
        replace(with_a_cliff().at_inputs(np.zeros(1)), starts=[[1.0]], init_cov=[[40.0]])
    )
    assert sorted(cliff.dynamics.fixed_states(np.array([[1.0], [39.0]]))[:, 0]) == pytest.approx(
        [0, 40]
    )
    assert [point.position[0] for point in palrnn.regions(cliff).fixed_points] == [0]
    found = sorted(point.position.tolist() for point in palrnn.regions(model).fixed_points)
    assert found == pytest.approx(np.array([[-8.5, -8.5, 27], [0, 0, 0], [8.5, 8.5, 27]]), abs=4)


@pytest.mark.parametrize("kind", ["<f8", "|i1"])
def test_a_small_model_file_that_unpacks_to_a_huge_one_is_refused(tmp_path, kind):
    header = {"descr": kind, "fortran_order": False, "shape": (16_000, 16_000)}
    with zipfile.ZipFile(tmp_path / "m.npz", "w") as archive, archive.open("W.npy", "w") as W:
        np.lib.format.write_array_header_1_0(W, header)
    with pytest.raises(palrnn.InputError, match="unpacks to 256,000,000 values"):
        palrnn.load_model(tmp_path / "m.npz")


def test_a_huge_lag_is_refused(model, recording):
    lagged = model.with_meta(embedding={"delays": 3, "lag": 10**9})
    with pytest.raises(palrnn.InputError, match="spans 2,000,000,000 rows"):
        palrnn.smooth(lagged, recording[:, 0])
