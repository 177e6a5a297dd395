from dataclasses import replace

import numpy as np
import pytest
from factories import random_model, simulate
from known_maps import lozi

from palrnn.analysis.fixed_points import fixed_points
from palrnn.paper.evidence import moment_evidence
from palrnn.paper.finetuning.ascent import Ascent, unpack
from palrnn.paper.finetuning.guarded import choose, guarded_finetune
from palrnn.paper.finetuning.kronecker import KroneckerAdam
from palrnn.paper.finetuning.traps import log_radius_gradient, trap_gradient
from palrnn.settings.finetuning import GuardedSettings
from palrnn.support.checkpoint import Checkpoints

TRUTH = random_model(0, latent=3, gated=1, gate_noise=0.01)
TRAIN, VALIDATION, TEST = (simulate(TRUTH, 3000, seed) for seed in range(3))
WRONG = replace(TRUTH, W=-TRUTH.W, h=TRUTH.h + 0.3, Q=3 * TRUTH.Q)
SMALL = GuardedSettings(steps=400, window=50, starts=2, rollout=2000)


def test_fine_tuning_reaches_the_evidence_of_the_true_model():
    tuned = guarded_finetune(WRONG, [TRAIN], [VALIDATION], SMALL, seed=0)
    windows = TEST.reshape(-1, 50, 2)
    before, after, best = (moment_evidence(m, windows) for m in (WRONG, tuned.model, TRUTH))
    assert tuned.status == "tuned"
    assert before < best - 0.3
    assert after == pytest.approx(best, abs=0.02)


def test_the_guard_passes_over_better_evidence_that_lost_the_chaos():
    chaotic = lozi()
    collapsed = replace(chaotic, A=chaotic.A / 4, W=chaotic.W / 4)
    train = [np.full((10, chaotic.n_channels), 0.1)]
    candidates = {0: chaotic, 1: chaotic, 2: collapsed, 3: chaotic}
    evidence = {0: 0.0, 1: 1.0, 2: 2.0, 3: np.nan}
    statuses = {0: "chaotic", 1: "chaotic", 2: "fixed point"}
    assert choose(candidates, evidence, train, SMALL, 0) == (1, statuses)
    assert choose(candidates, evidence | {1: -1.0}, train, SMALL, 0)[0] == 0
    assert choose(candidates, evidence, train, SMALL.model_copy(update={"guard": False}), 0)[0] == 2


def test_the_start_is_kept_when_validation_evidence_falls():
    tuned = guarded_finetune(
        TRUTH, [TRAIN + 5], [VALIDATION], SMALL.model_copy(update={"checkpoints": 2}), seed=0
    )
    assert (tuned.status, tuned.model) == ("kept the start", TRUTH)


def test_an_interrupted_run_resumes_to_the_same_result(tmp_path, monkeypatch):
    def run():
        settings = SMALL.model_copy(update={"steps": 30})
        kept = Checkpoints(tmp_path)
        result = guarded_finetune(WRONG, [TRAIN], [VALIDATION], settings, seed=0, checkpoints=kept)
        kept.clear()
        return result

    undisturbed, advanced, steps = run(), Ascent.advanced, []

    def interrupted(ascent, *arguments):
        steps.append(ascent.step)
        if len(steps) == 18:
            raise KeyboardInterrupt
        return advanced(ascent, *arguments)

    monkeypatch.setattr(Ascent, "advanced", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run()
    resumed = run()
    assert len(steps) == 31
    assert resumed.trace == undisturbed.trace
    assert np.array_equal(resumed.model.theta, undisturbed.model.theta)


def test_preconditioned_steps_turn_with_the_coordinates_and_respect_the_trust_region():
    rng = np.random.default_rng(0)
    gradients = rng.normal(size=(8, 3, 4))
    left, right = (np.linalg.qr(rng.normal(size=(n, n))).Q for n in (3, 4))
    plain, turned = (
        KroneckerAdam.start(3, 4).updated(g, 1, True, 0)
        for g in (gradients, left @ gradients @ right)
    )
    free = plain.move(1, 0.1, 8, np.inf)
    np.testing.assert_allclose(turned.move(1, 0.1, 8, np.inf), left @ free @ right, atol=1e-9)
    short, shorter = plain.move(1, 0.1, 8, 4e-6), plain.move(1, 0.1, 8, 1e-6)
    np.testing.assert_allclose(short, 2 * shorter)
    assert np.linalg.norm(short) < np.linalg.norm(free) / 10


@pytest.mark.parametrize("seed", range(4))
def test_the_trap_gradient_matches_finite_differences(seed):
    model, gates = random_model(seed, latent=5, gated=2), np.array([True, False])
    direction = np.random.default_rng(seed).normal(size=(5, 5))

    def log_radius(step):
        moved = replace(model, W=model.W + step * direction)
        return np.log(np.abs(np.linalg.eigvals(moved.jacobian(gates))).max())

    expected = (log_radius(1e-6) - log_radius(-1e-6)) / 2e-6
    assert np.sum(log_radius_gradient(model, gates) * direction) == pytest.approx(expected, 1e-5)


def test_only_stable_fixed_points_are_traps():
    assert trap_gradient(TRUTH).any()
    assert not trap_gradient(lozi()).any()


def test_a_model_that_is_not_chaotic_gets_no_trap_penalty():
    found = [
        guarded_finetune(WRONG, [TRAIN], [VALIDATION], SMALL.model_copy(update=change), seed=0)
        for change in ({"steps": 20}, {"steps": 20, "trap_penalty": 0.0})
    ]
    assert np.array_equal(found[0].model.theta, found[1].model.theta)


def test_the_trap_penalty_pushes_a_stable_fixed_point_towards_instability():
    def radius_after(penalty):
        ascent, settings = Ascent.start(TRUTH), SMALL.model_copy(update={"trap_penalty": penalty})
        for windows in TRAIN.reshape(15, 4, 50, 2):
            ascent = ascent.advanced(TRUTH, windows, settings)
        model = unpack(TRUTH, ascent.position)
        return max(point.spectral_radius for point in fixed_points(model))

    assert radius_after(10.0) > radius_after(0.0) + 0.005
