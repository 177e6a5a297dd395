from dataclasses import replace

import numpy as np
import pytest
from factories import random_model, simulate

from palrnn.paper.finetuning import saem as saem_module
from palrnn.paper.finetuning.calibration import calibrate
from palrnn.paper.finetuning.saem import saem, solve_weights
from palrnn.settings.finetuning import CalibrationSettings, SAEMSettings
from palrnn.support.checkpoint import Checkpoints

# Every unit is observed and gated, so each weight is identifiable.
TRUTH = replace(
    random_model(0, latent=2, gated=2, channels=2, gate_noise=0.1),
    A=np.array([0.7, 0.5]),
    W=np.array([[-0.4, 0.4], [-0.3, 0.2]]),
    Q=np.array([0.1, 0.2]),
    R=np.array([0.02, 0.03]),
)
TRAIN, VALIDATION = [simulate(TRUTH, 20_000, 0)], [simulate(TRUTH, 2000, 1)]


def test_saem_recovers_known_parameters():
    start = replace(TRUTH.with_theta(TRUTH.theta / 3), Q=2 * TRUTH.Q, R=1.5 * TRUTH.R)
    settings = SAEMSettings(iterations=60, window=100, windows=40, blend=0.5, ridge=1e-6)
    tuned = saem(start, TRAIN, VALIDATION, settings, blocks="full", seed=0)
    np.testing.assert_allclose(tuned.model.theta, TRUTH.theta, atol=0.08)
    np.testing.assert_allclose(tuned.model.Q, TRUTH.Q, rtol=0.2)
    assert tuned.trace[-1]["validation_evidence"] > tuned.trace[0]["validation_evidence"] + 0.1


def test_saem_calib_moves_only_the_noise():
    start = replace(TRUTH, Q=5 * TRUTH.Q)
    tuned = saem(start, TRAIN, VALIDATION, SAEMSettings(window=50), blocks="calib", seed=0).model
    assert np.array_equal(tuned.theta, TRUTH.theta)
    np.testing.assert_allclose(tuned.Q, TRUTH.Q, rtol=0.25)


def test_a_gate_that_never_opens_keeps_its_weights():
    model = random_model(0)
    model = replace(model, h=model.h - [0, 0, 0, 20], init_mean=model.init_mean - [0, 0, 0, 20])
    data, settings = [simulate(model, 400, 0)], SAEMSettings(iterations=3, window=50)
    tuned = saem(model, data, data, settings, blocks="full", seed=0)
    assert tuned.status == "tuned"
    assert np.array_equal(tuned.model.W[:, 3], model.W[:, 3])
    assert not np.array_equal(tuned.model.W[:, 2], model.W[:, 2])


def test_the_m_step_solves_noise_free_transitions_exactly():
    rng, truth = np.random.default_rng(0), random_model(1)
    states, paths = rng.normal(size=(200, 2, 4)), rng.random((200, 1, 2)) < 0.5
    states[:, 1:] = truth.step(states[:, :-1], paths)
    solved = solve_weights(random_model(2), states, paths, ridge=1e-10)
    np.testing.assert_allclose(solved.jacobian(paths), truth.jacobian(paths), atol=1e-6)
    np.testing.assert_allclose(solved.h, truth.h, atol=1e-6)


def test_interrupted_saem_resumes_to_the_same_result(tmp_path, monkeypatch):
    def run():
        settings = SAEMSettings(iterations=6, window=30)
        kept = Checkpoints(tmp_path)
        result = saem(TRUTH, TRAIN, VALIDATION, settings, blocks="full", seed=0, checkpoints=kept)
        kept.clear()
        return result

    undisturbed, iterate, calls = run(), saem_module._iterate, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return iterate(*arguments)

    monkeypatch.setattr(saem_module, "_iterate", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run()
    resumed = run()
    assert len(calls) == 7
    assert resumed.trace == undisturbed.trace
    assert np.array_equal(resumed.model.theta, undisturbed.model.theta)


def test_calibration_recovers_known_noise():
    start = replace(TRUTH, Q=TRUTH.Q / 10, R=TRUTH.R * 10)
    settings = CalibrationSettings(windows=32)
    (found,) = calibrate([start], TRAIN, VALIDATION, settings, seeds=[0])
    assert np.array_equal(found.model.theta, TRUTH.theta)
    np.testing.assert_allclose(found.model.Q, TRUTH.Q, rtol=0.25)
    np.testing.assert_allclose(found.model.Q + found.model.R, TRUTH.Q + TRUTH.R, rtol=0.1)


def test_calibration_stops_at_the_floor_and_agrees_across_batching():
    settings = CalibrationSettings(window=10, windows=2, max_steps=12, floor=1e-2)
    models, silence = [TRUTH, replace(TRUTH, Q=TRUTH.Q / 9)], [np.zeros((40, 2))]
    batched = calibrate(models, silence, silence, settings, seeds=[0, 1])[1].model
    alone = calibrate(models[1:], silence, silence, settings, seeds=[1])[0].model
    np.testing.assert_allclose([*alone.Q, *alone.R], [*batched.Q, *batched.R], rtol=1e-8)
    assert alone.R.min() == 1e-2
