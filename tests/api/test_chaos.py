"""`lyapunov` and `fit --ensemble`, on systems whose exponents are known exactly."""

import numpy as np
import pytest
from command_line import run_json
from scipy.integrate import odeint
from scipy.signal import lfilter

import palrnn
from palrnn.fitting.refits import Repetition
from palrnn.systems.simulation import simulate

# Sprott, Chaos and Time-Series Analysis (2003).
LORENZ, LORENZ_DIMENSION = (0.9056, 0.0, -14.5723), 2.0622


def holds(interval, value):
    low, high = interval
    return (low is None or low <= value) and (high is None or value <= high)


def noisy(values, share, seed=0):
    return np.random.default_rng(seed).normal(values, share * values.std(axis=0))


@pytest.fixture(scope="module")
def lorenz():
    return simulate("lorenz63", 8000, 0.0, 0.1, 0)


def test_lorenz_is_chaotic_and_its_intervals_hold_the_true_values(lorenz, tmp_path):
    np.save(data := tmp_path / "lorenz.npy", lorenz)
    result = run_json("lyapunov", data, "--dt", 0.01, "--out", tmp_path / "l.png")
    assert result["verdict"] == "chaotic" and result["unit"] == "per unit time"
    assert all(map(holds, result["intervals"], LORENZ))
    assert 0.7 < result["intervals"][0][0] < result["intervals"][0][1] < 1.1
    assert holds(result["kaplan_yorke_interval"], LORENZ_DIMENSION)
    assert result["kaplan_yorke"] == pytest.approx(LORENZ_DIMENSION, abs=0.03)
    assert (tmp_path / "l.png").read_bytes().startswith(b"\x89PNG")


def test_the_full_logistic_map_has_the_exponent_log_2():
    x = np.sin(np.pi * np.random.default_rng(0).random()) ** 2
    values = np.array([x := 4 * x * (1 - x) for _ in range(2000)])
    result = palrnn.lyapunov(noisy(values, 0.02))
    assert result.verdict == "chaotic" and holds(result.intervals[0], np.log(2))
    assert result.intervals[0][0] > 0.4


def test_a_given_model_is_fitted_again_and_lost_fits_are_counted(tmp_path, monkeypatch):
    x = 0.3
    np.save(
        data := tmp_path / "x.npy",
        noisy(np.array([x := 3.9 * x * (1 - x) for _ in range(999)]), 0.02),
    )
    palrnn.fit(data, method="evidence", out=(model := tmp_path / "model.npz"))
    repeat = Repetition.__call__
    monkeypatch.setattr(Repetition, "__call__", lambda *a: None if a[2] % 4 == 0 else repeat(*a))
    result = run_json("lyapunov", data, "--model", model)
    assert result["verdict"] == "chaotic" and holds(result["intervals"][0], 0.495)
    assert result["lost"] >= 2 and f"{result['lost']} more fits diverged" in result["reason"]
    monkeypatch.setattr(Repetition, "__call__", lambda *a: None if a[2] > 2 else repeat(*a))
    assert palrnn.lyapunov(data, model=model).verdict == "undecided"
    with pytest.raises(palrnn.InputError, match="other units"):
        palrnn.lyapunov(1000 * np.load(data), model=model)


def test_a_spent_budget_leaves_the_question_open_and_says_so(lorenz):
    result = palrnn.lyapunov(lorenz, budget=1e-9)
    assert result.verdict == "undecided" and "budget_ended" in [w.kind for w in result.warnings]


@pytest.mark.slow
def test_a_forced_double_well_that_is_sampled_once_a_period_is_chaotic():
    def flow(s, t):
        return s[1], s[0] - s[0] ** 3 - 0.3 * s[1] + 0.5 * np.cos(1.2 * t)

    section = odeint(flow, [0.5, 0], 2 * np.pi / 1.2 * np.arange(1050), mxstep=9999)[50:]
    # On so few rows, rounding decides whether enough refits succeed for a verdict.
    verdicts = (palrnn.lyapunov(noisy(section, 0.01, seed)).verdict for seed in range(4))
    assert next((one for one in verdicts if one != "undecided"), None) == "chaotic"


def test_a_noisy_cycle_is_periodic_and_has_one_dimension():
    phase = np.arange(2000) * 2 * np.pi / 31.7
    result = palrnn.lyapunov(noisy(np.c_[np.sin(phase), np.cos(phase), np.sin(2 * phase)], 0.1))
    assert result.verdict == "periodic" and holds(result.intervals[0], 0)
    assert None not in result.intervals[0] and result.kaplan_yorke == 1


def test_an_oscillation_that_dies_down_has_a_fixed_point():
    spiral = np.exp((0.25j - 1 / 250) * np.arange(1000))
    result = palrnn.lyapunov(noisy(np.c_[spiral.real, spiral.imag], 0.05), states=2)
    assert result.verdict == "fixed point"


@pytest.mark.parametrize("pole", [0.0, 0.9])
def test_noise_gets_no_interval(pole):
    result = palrnn.lyapunov(lfilter([1], [1, -pole], np.random.default_rng(1).normal(size=3000)))
    assert result.verdict == "noise" and result.kaplan_yorke is None
    assert set(result.intervals) <= {(None, None)}


@pytest.mark.parametrize("rows", [5, 120, 500])
def test_too_little_data_is_undecided_and_says_what_is_needed(lorenz, rows, tmp_path):
    result = palrnn.lyapunov(lorenz[:rows], out=tmp_path / "short.pdf")
    assert result.verdict == "undecided" and "Record at least" in result.reason
    assert set(result.intervals) <= {(None, None)} and (tmp_path / "short.pdf").exists()


def test_a_wrong_name_for_the_figure_is_refused_before_any_fit(lorenz, tmp_path):
    with pytest.raises(palrnn.InputError, match=r"\.png or \.pdf"):
        palrnn.lyapunov(lorenz, out=tmp_path / "figure.csv")


def test_a_stored_ensemble_gives_intervals_and_agrees_on_the_fixed_points(lorenz, tmp_path):
    fitted = palrnn.fit(lorenz, dt=0.01, ensemble=5, out=tmp_path / "model.npz")
    model = palrnn.load_model(tmp_path / "model.npz")
    assert fitted.ensemble == len({one.theta.tobytes() for one in model.ensemble()}) == 5
    assert all(map(holds, fitted.lyapunov_intervals, LORENZ))
    scored = palrnn.evaluate(model, lorenz, steps=2000, starts=2)
    assert scored.lyapunov_intervals == fitted.lyapunov_intervals
    asked = palrnn.lyapunov(lorenz, model=tmp_path / "model.npz")
    assert (asked.verdict, len(asked.members), asked.unit) == ("chaotic", 5, "per unit time")
    wings = [p for p in palrnn.regions(model).fixed_points if abs(p.position[2] - 27) < 2]
    assert len(wings) == 2 and all(point.support == 1 for point in wings)


def test_teacher_forcing_by_hand_makes_an_ensemble_too(lorenz, tmp_path):
    small = {"latent": 8, "gated": 3, "updates": 300, "steps": 30, "calibration": 0}
    palrnn.fit(lorenz[:1500], ensemble=3, out=tmp_path / "model.npz", **small)
    model = palrnn.load_model(tmp_path / "model.npz")
    assert len({one.W.tobytes() for one in model.ensemble()}) == 3
    with pytest.raises(palrnn.InputError, match="--ensemble 10"):
        palrnn.lyapunov(lorenz, model=model)
    assert "3 fitted models" in palrnn.forecast(model, lorenz[:200], horizon=5, members=30).covers
