"""`fit --method forecast`: its held-out score, its plan, and every command on what it makes."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import palrnn
from palrnn.data.preparation import prepare
from palrnn.data.recording import Recording
from palrnn.data.series import Series
from palrnn.fitting.attempts import Task
from palrnn.fitting.forecast.noise import with_fitted_noise
from palrnn.fitting.plan import Plan
from palrnn.inference.forecast import forecast_band
from palrnn.inference.held_out import Scorer, held_out_origins
from palrnn.inference.origins import Origins
from palrnn.model.encoder import Encoder
from palrnn.model.rounded_gates import Factors
from palrnn.settings.data import PrepareSettings
from palrnn.settings.forecast_fit import ForecastFitSettings
from palrnn.systems.simulation import advance

RHO, NOISE = 0.8, 0.05


def test_held_out_scores_are_those_of_an_autoregression_and_its_noise_is_found():
    values = lfilter([1], [1, -RHO], np.random.default_rng(0).normal(size=(6000, 1)), axis=0)
    encoder = Encoder(np.arange(2), np.eye(1, 2), np.zeros((1, 2)), np.eye(1, 3, 1), np.ones(1))
    true = Factors([[0]], [0], [[0, RHO - 1, 0]], [1], [1e-6], [0], [[3]], encoder=encoder)
    known = Recording([values])
    many, few = (Scorer(Origins.after(known, [200], 4, n), known) for n in (1400, 280))
    runs, sd = many.forecasts(true), np.sqrt(np.cumsum(RHO ** (2 * np.arange(4))))
    np.testing.assert_allclose(many.crps(runs), sd / np.sqrt(np.pi), rtol=0.08)
    low, _, high = forecast_band(runs, 0.9)
    assert np.mean((low < many.truth) & (many.truth < high)) == pytest.approx(0.9, abs=0.025)
    assert 0.5 < with_fitted_noise(true, few, np.array([5.0])).Q[0] < 2


@pytest.mark.parametrize(("lengths", "inputs"), [([400], 0), ([300] * 9, 0), ([300, 400], 1)])
def test_held_out_forecasts_read_earlier_rows_but_score_none_of_them(lengths, inputs):
    trials = np.split(np.arange(sum(lengths), dtype=float)[:, None], np.cumsum(lengths)[:-1])
    known = Series(tuple(np.sin(trial) for trial in trials), ("u",)) if inputs else None
    data = prepare(Series(tuple(trials), inputs=known), PrepareSettings())
    held_out = held_out_origins(data.recording(data.validation), data.before_validation, 10)
    assert any(map(len, data.before_validation))
    for rows in held_out.recording.values:
        np.testing.assert_allclose(np.diff(rows[:, 0]), 1 / data.scale[0])
    assert not np.isin(held_out.truth[..., 0], np.concatenate(data.train)[:, 0]).any()


@pytest.mark.parametrize(("best", "tried"), [(5, [20, 40, 10, 5]), (80, [20, 40, 80, 160])])
def test_the_horizon_is_halved_or_doubled_while_that_helps(best, tried):
    train, made = Recording([np.sin(np.pi * np.arange(2000) / 10)[:, None]]), []
    for tasks in Plan(train, "forecast", 4, made).rounds():
        for task in tasks:
            crps = abs(np.log(task.settings.horizon / best))
            made.append(SimpleNamespace(task=task, crps=crps, cost=crps, score=crps, is_sound=True))
    assert [one.task.settings.horizon for one in made] == [*tried, best, best, best]


@pytest.fixture(scope="module")
def quick():
    """The linear model and one attempt, in place of the plan's several."""
    settings = ForecastFitSettings(horizon=12, history=12, gates=32, states=6, updates=2000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Plan, "rounds", lambda _: [[Task(None), Task(settings)]])
        yield


@pytest.fixture(scope="module")
def truth():
    """Lorenz-63's x, at eight rows a turn."""
    x = advance("lorenz63", np.ones(3), 0.01, np.zeros((61_000, 3)))[1000::10, :1]
    return x / x.std()


@pytest.fixture(scope="module")
def data(truth):
    return np.random.default_rng(0).normal(truth, NOISE)


@pytest.fixture(scope="module")
def fitted(quick, data):
    return palrnn.fit(data[:5000], dt=0.1, method="forecast")


def test_it_forecasts_one_chaotic_channel_within_its_bands(fitted, data):
    assert fitted.method == "forecast" and fitted.dynamics in ("chaotic", "periodic")
    errors, inside = [], []
    for origin in range(5200, 5990, 16):
        found = palrnn.forecast(fitted.model, data[origin - 200 : origin], horizon=5, members=100)
        future = data[origin : origin + 5]
        errors.append((found.mean - future) ** 2)
        inside.append((found.lower <= future) & (future <= found.upper))
    rows = np.lib.stride_tricks.sliding_window_view(data[:, 0], 25)
    linear = np.linalg.lstsq(rows[:, :20], rows[:, 20:])[1].mean() / len(rows)
    assert np.mean(errors) < linear / 3 and 0.8 < np.mean(inside) < 0.995


def test_the_smoother_finds_the_data_again_after_a_jump_and_a_gap(fitted, data, truth):
    rows = np.r_[5000:5300, 5600:6000]
    broken = data[rows].copy()
    broken[500:540] = np.nan
    errors = (palrnn.smooth(fitted.model, broken).mean - truth[rows])[:, 0]
    for part in errors[30:290], errors[340:490], errors[580:]:
        assert np.sqrt(np.mean(part**2)) < 2 * NOISE


def test_the_other_commands_take_the_model(fitted, data, tmp_path):
    palrnn.save_model(fitted.model, tmp_path / "model.npz")
    model, later = palrnn.load_model(tmp_path / "model.npz"), data[5000:]
    assert 0.5 < palrnn.generate(model, 2000, stochastic=True).std() < 1.5
    assert palrnn.evidence(model, later).log_evidence_per_step > 0
    assert palrnn.evaluate(model, later, steps=2000, starts=2).status == fitted.dynamics
    assert 0 < palrnn.curvature(model, later, windows=2).trace_observed < np.inf
    assert sum(one.share for one in palrnn.regions(model, steps=500).regions) == pytest.approx(1)
    tuned = palrnn.finetune(model, later, method="calibrate", steps=2).model
    assert np.array_equal(tuned.factors.encoder.outer, model.factors.encoder.outer)
    palrnn.export_state_dict(model, tmp_path / "model.pt")
    back = palrnn.import_state_dict(tmp_path / "model.pt", gated=model.n_gated)
    np.testing.assert_allclose(back.W, model.W, atol=1e-3 * np.abs(model.W).max())


def test_linear_data_get_the_linear_model(quick, tmp_path):
    values = lfilter([1], [1, -1.2, 0.7], np.random.default_rng(0).normal(size=1500))
    result = palrnn.fit(values, method="forecast", ensemble=3, out=tmp_path / "model.npz")
    assert (result.method, result.quality) == ("linear", "poor")
    found = palrnn.forecast(tmp_path / "model.npz", values, horizon=1, members=4000)
    assert found.mean[0, 0] == pytest.approx(1.2 * values[-1] - 0.7 * values[-2], abs=0.5)
    assert found.ensemble.std() == pytest.approx(1, abs=0.15)


def test_a_stuck_sensor_does_not_set_the_noise(data):
    stuck = np.r_[data[:1000], np.ones((100, 1))]
    origins = held_out_origins(Recording([stuck[900:]]), [stuck[:900]], 10)
    assert len(origins) > 40 and origins.rows.max() < 1000
    with pytest.raises(palrnn.InputError, match="it is constant"):
        palrnn.fit(np.r_[stuck, np.ones((200, 1))], method="forecast")


def test_it_takes_inputs_trials_gaps_many_channels_and_an_ensemble(quick):
    rng, trials = np.random.default_rng(0), []
    loadings, names = rng.uniform(0.5, 1.5, (1, 24)), [f"y{n}" for n in range(24)]
    for _ in range(4):
        push = lfilter([0.5], [1, -0.8], rng.normal(size=500))
        response = lfilter([0, 0.3], [1, -1.5, 0.7], np.tanh(push))[:, None] @ loadings
        values = np.where(rng.random((500, 1)) < 0.1, np.nan, rng.normal(response, 0.1))
        trials.append(pd.DataFrame(values, columns=names).assign(push=push))
    model = palrnn.fit(trials[:3], inputs=["push"], method="forecast", ensemble=2).model
    assert model.O is not None and [bool(one.encoder) for one in model.members] == [True]
    found = palrnn.forecast(model, trials[3][:100], future_inputs=trials[3][["push"]][100:])
    assert np.mean((found.mean - response[100:]) ** 2) < 0.05 * response.var()
