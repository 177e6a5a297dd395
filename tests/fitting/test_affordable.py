"""Calibration and fine-tuning cost what the model and the data warrant, and can be interrupted."""

from functools import cache

import numpy as np
import pytest
from factories import random_model, simulate
from hypothesis import given
from hypothesis import strategies as st

from palrnn.cache import Workspace
from palrnn.data.preparation import Prepared
from palrnn.data.recording import Recording
from palrnn.paper import stages
from palrnn.paper.budget import affordable, affordable_runs
from palrnn.paper.filters import compiled
from palrnn.paper.finetuning.calibration import calibrate
from palrnn.settings.finetuning import CalibrationSettings, GuardedSettings
from palrnn.settings.methods import METHODS
from palrnn.support.checkpoint import Checkpoints

sized_model = cache(lambda latent: random_model(0, latent=latent))


def work(name, latent, rows):
    """Filter steps times M³."""
    method = METHODS[name]
    found = affordable(method.settings(), method.steps, sized_model(latent), [np.zeros((rows, 2))])
    return getattr(found, method.steps) * found.windows * found.window * latent**3


@given(st.sampled_from(list(METHODS)), st.integers(33, 160), st.integers(20, 500_000))
def test_the_work_is_bounded_and_smaller_on_little_data(name, latent, rows):
    usual = work(name, 32, 80_000)
    assert work(name, latent, 300) <= 1.1 * usual
    assert work(name, latent, rows) <= 4.4 * usual


@pytest.mark.parametrize(
    ("latent", "rows", "steps"), [(30, 45, 50_000), (100, 45, 2000), (100, 9000, 50_000)]
)
def test_the_free_runs_of_a_large_model_follow_the_held_out_rows(latent, rows, steps):
    assert (
        affordable_runs(random_model(0, latent=latent), Recording([np.zeros((rows, 2))])).steps
        == steps
    )


def test_the_usual_model_and_given_values_are_left_alone():
    data, usual = [np.zeros((300, 2))], GuardedSettings()
    assert affordable(usual, "steps", sized_model(30), data) == usual
    assert (
        affordable(GuardedSettings(**usual.model_dump()), "steps", sized_model(100), data) == usual
    )
    assert affordable(GuardedSettings(steps=900), "steps", sized_model(100), data).steps == 900


def test_little_data_are_named_before_any_work_and_the_work_is_cut(monkeypatch, caplog):
    def stop(models, train, validation, settings, **_):
        assert "600 training values cannot determine 10200 weights" in caplog.text
        assert settings.max_steps * settings.windows < 100
        raise KeyboardInterrupt

    monkeypatch.setattr("palrnn.paper.finetuning.calibration.calibrate", stop)
    data = Prepared([np.zeros((300, 2))], [np.zeros((50, 2))], [], np.zeros(2), np.ones(2), {})
    start = stages.Fitted(16, 0, "given", sized_model(100))
    with pytest.raises(KeyboardInterrupt):
        stages.finetune(data, start, "guarded", GuardedSettings(), Workspace())


def test_an_interrupted_calibration_resumes_to_the_same_result(tmp_path, monkeypatch):
    models, data = [random_model(0), random_model(1)], [simulate(random_model(2), 300, 0)]
    settings = CalibrationSettings(window=20, windows=2, max_steps=80)
    score, calls, stop_at = compiled.score, [], [None]

    def counted(*arguments):
        calls.append(1)
        if len(calls) == stop_at[0]:
            raise KeyboardInterrupt
        return score(*arguments)

    def run():
        found = calibrate(
            models, data, data, settings, seeds=[0, 1], checkpoints=Checkpoints(tmp_path)
        )
        return [(*c.model.Q, *c.model.R, c.steps, c.validation_evidence) for c in found]

    monkeypatch.setattr(compiled, "score", counted)
    undisturbed, steps = run(), len(calls)
    stop_at[0] = steps + 15
    with pytest.raises(KeyboardInterrupt):
        run()
    assert run() == undisturbed
    assert len(calls) == 2 * steps + 1
