import threading
from itertools import islice

import numpy as np
import pytest
from command_line import run, run_json
from known_maps import map_model, tent
from scipy.signal import lfilter

import palrnn
from palrnn.analysis.judge import Judge
from palrnn.data.gaps import without_glitches
from palrnn.data.recording import Recording
from palrnn.fitting import attempts, search
from palrnn.fitting.evidence.sizes import evidence_settings
from palrnn.model.model import as_model
from palrnn.model.rounded_gates import Factors
from palrnn.settings.evidence_fit import MAX_WEIGHTS
from palrnn.support import threads
from palrnn.systems.simulation import advance


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def noisy(values, share):
    return values + share * values.std(axis=0) * noise(*values.shape)


def lorenz(rows):
    return advance("lorenz63", np.array([-6.0, -7.0, 23.0]), 0.02, np.zeros((rows, 3)))


def henon(rows):
    orbit = [(0.6, 0.2)]
    for _ in range(rows):
        x, y = orbit[-1]
        orbit.append((1 - 1.4 * x**2 + y, 0.3 * x))
    return np.array(orbit[1:])


def test_the_command_with_no_settings_finds_lorenz_63(tmp_path):
    np.save(tmp_path / "data.npy", noisy(lorenz(6_000), 0.1))
    result = run_json("fit", tmp_path / "data.npy", "--dt", 0.02, "-o", tmp_path / "model.npz")
    assert (result["method"], result["quality"], result["warnings"]) == ("evidence", "good", [])
    assert result["dynamics"] == "chaotic" and result["d_stsp"] < 0.5 and result["d_h"] < 0.2
    assert result["lyapunov"] == pytest.approx([0.906, 0, -14.57], rel=0.1, abs=0.05)
    assert np.abs(palrnn.generate(tmp_path / "model.npz", 5_000)).max() < 60
    assert not (tmp_path / "model.npz.checkpoints").exists()


def test_trials_with_gaps_and_glitches_behind_many_channels():
    values = noisy(lorenz(5_000) @ noise(3, 24), 0.2)
    draws = np.random.default_rng(1).random(values.shape)
    values[draws < 0.1], values[1_000:1_200] = np.nan, np.nan
    values[draws > 0.998] += 200
    result = palrnn.fit(np.split(values, [700, 3_000]), dt=0.02)
    assert result.quality == "good" and "count as missing" in result.warnings[0]
    assert result.model.n_channels == 24 and result.lyapunov[0] == pytest.approx(0.906, rel=0.15)


def test_one_channel_of_a_map_gets_its_hidden_state_on_any_number_of_cores(monkeypatch):
    fits = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "usable_cores", lambda cores=cores: cores)
        fits.append(palrnn.fit(noisy(henon(800)[:, :1], 0.03), method="evidence"))
    assert (
        fits[0].lyapunov[0] == pytest.approx(0.42, rel=0.1) and fits[0].model.factors.n_states > 1
    )
    assert len(fits[0].candidates) > 1 and str(fits[0].candidates) == str(fits[1].candidates)
    np.testing.assert_array_equal(fits[0].model.W, fits[1].model.W)


@pytest.mark.parametrize("memory", [0.0, 0.4])
def test_noise_is_called_noise_without_a_long_search(memory):
    result = palrnn.fit(lfilter([1], [1, -memory], noise(1_200)))
    assert result.quality == "poor" and "Nothing beyond a linear model" in result.warnings[0]
    assert result.method == "linear" and len(result.candidates) <= 5


def test_an_interrupted_search_resumes(tmp_path, monkeypatch):
    values = noisy(henon(600), 0.03)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(search, "concluded", lambda *_: 1 / 0)
        palrnn.fit(values, checkpoints=tmp_path)
    monkeypatch.setattr(attempts, "fit_evidence", pytest.fail)
    assert palrnn.fit(values, checkpoints=tmp_path).dynamics == "chaotic"
    assert not list(tmp_path.iterdir())


def test_a_spent_budget_ends_the_search_and_says_so():
    result = palrnn.fit(noise(300), budget=1e-9)
    assert len(result.candidates) == 1 and any("budget" in text for text in result.warnings)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "needs 50"),
        ("--method best", "auto, evidence, forecast or itf"),
        ("--budget 0", "positive"),
        ("--method evidence --tau 4", "tau sets up teacher forcing"),
        ("--budget 5 --seeds 2", "seeds sets up teacher forcing"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, flags, cause):
    np.save(tmp_path / "data.npy", noise(40))
    outcome = run("fit", tmp_path / "data.npy", "-o", tmp_path / "model.npz", *flags.split())
    assert outcome.status and cause in outcome.stderr


def test_forcing_by_hand_is_judged_too_and_may_skip_calibration():
    small = {"latent": 4, "gated": 1, "updates": 5, "steps": 10}
    result = palrnn.fit(noisy(henon(200), 0.03), **small, share=0.5, calibration=0)
    assert (result.method, result.tau, result.model.meta["noise"]) == ("itf", 1, "baseline")
    assert result.quality != "good" and "comes_to_rest" in [one.kind for one in result.warnings]
    assert np.isfinite([result.d_stsp, result.d_h]).all()


def tent_judge():
    orbit = [0.3]
    for _ in range(4_000):
        orbit.append(1 - 1.8 * abs(orbit[-1]))
    values = np.array(orbit)[:, None] + 0.01 * noise(len(orbit), 1)
    return Judge(Recording([values[:3_400]]), Recording([values[3_400:]]))


@pytest.mark.parametrize(
    ("slope", "quality", "words"),
    [(1.8, "good", ""), (1.4, "poor", "miss"), (0.5, "poor", "rest"), (2.5, "poor", "diverges")],
)
def test_the_judge_tells_the_true_map_from_others(slope, quality, words):
    verdict = tent_judge().judge(tent(slope), 0, has_noise=False)
    assert verdict.quality == quality and words in "".join(verdict.warnings)
    assert bool(verdict.warnings) == bool(words)


@pytest.mark.parametrize(("speed", "is_right"), [(0.13, True), (0.26, False)])
def test_a_cycle_is_a_good_answer_if_it_keeps_time(speed, is_right):
    phase = 0.13 * np.arange(3_000)
    values = np.c_[np.cos(phase), np.sin(phase)] + 0.1 * noise(3_000, 2)
    turn = np.array([[np.cos(speed), -np.sin(speed)], [np.sin(speed), np.cos(speed)]])
    model = map_model(turn, np.zeros(2), 0)
    rim = np.c_[np.cos(np.arange(9)), np.sin(np.arange(9))]
    V = np.c_[turn - np.eye(2), np.zeros(2)]
    cycle = Factors(np.empty((0, 2)), [], V, model.Q, 100 * model.R, model.h, np.eye(2), rim)
    verdict = Judge(Recording([values[:2_500]]), Recording([values[2_500:]])).judge(
        as_model(cycle), 0, has_noise=False
    )
    assert verdict.findings.status == "periodic"
    assert (verdict.quality == "good") == is_right != ("rhythm" in "".join(verdict.warnings))


@pytest.mark.parametrize("channels", [1, 3, 10, 20])
@pytest.mark.parametrize("extra", [0, 1, 2])
def test_no_evidence_fit_is_past_the_limit_of_size(channels, extra):
    settings = evidence_settings(Recording([noise(20_000, channels)]), extra, is_sharp=True)
    states = channels + settings.hidden
    assert settings.most_gates * (2 * states + 1) + states * (states + 1) <= MAX_WEIGHTS


def test_results_keep_their_order_and_later_attempts_are_told_to_stop(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 3)
    third_done, last_began, stopped = threading.Event(), threading.Event(), []
    tasks = [
        lambda _: "first",
        lambda _: third_done.wait(20) and last_began.wait(20) and "second",
        lambda _: third_done.set() or "third",
        lambda unwanted: last_began.set() or stopped.append(unwanted.wait(20)),
    ]
    with threads.in_order(tasks) as results:
        assert list(islice(results, 3)) == ["first", "second", "third"]
    assert stopped == [True]


def test_a_glitch_goes_and_a_narrow_pulse_stays():
    values = 5 * np.exp(-(((np.arange(500)[:, None] % 100 - 50) / 1.5) ** 2)) + 0.02 * noise(500, 1)
    values[[20, 333]] += 3
    assert np.flatnonzero(np.isnan(without_glitches(values))).tolist() == [20, 333]
