from dataclasses import replace

import numpy as np
import pytest
from known_maps import lozi, tent

from palrnn.analysis.distances import state_space_divergence
from palrnn.analysis.runs import free_values, run_orbit
from palrnn.analysis.scores import halves, score_against_data, score_dynamics
from palrnn.analysis.spectra import hellinger_distance
from palrnn.data.recording import Recording
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.errors import InputError

SETTINGS = DynamicsSettings(steps=5_000, burn_in=100)


def score(model, truth, rollout="core", dt=None, settings=SETTINGS, seed=0):
    references = (free_values(truth, 5_000, number, rollout) for number in (10, 11))
    return score_dynamics(model, *references, settings, rollout=rollout, dt=dt, seed=seed)


@pytest.mark.parametrize("rollout", ["core", "stochastic"])
def test_the_true_model_scores_at_the_floor_and_a_wrong_one_does_not(rollout):
    right, wrong = (score(model, lozi(), rollout) for model in (lozi(), lozi(1.5)))
    assert (right.status, right.chaotic_share) == ("chaotic", 1)
    assert right.d_stsp == pytest.approx(right.d_stsp_floor, abs=0.04)
    assert right.d_h == pytest.approx(right.d_h_floor, abs=0.02)
    assert wrong.d_stsp > 1
    assert wrong.d_h > 2 * wrong.d_h_floor


def test_floors_are_the_distances_between_the_references():
    references = [free_values(lozi(), 5_000, number) for number in (10, 11)]
    scores = score(lozi(), lozi())
    assert scores.d_stsp_floor == pytest.approx(state_space_divergence(*references))
    assert scores.d_h_floor == pytest.approx(hellinger_distance(*references))


def test_standard_errors_match_the_spread_over_seeds():
    runs = [score(lozi(), lozi(), seed=seed) for seed in range(24)]
    for values, errors in (
        zip(*[(run.d_stsp, run.d_stsp_se) for run in runs], strict=True),
        zip(*[(run.lyapunov[0], run.lyapunov_se[0]) for run in runs], strict=True),
    ):
        assert 0.6 < np.std(values, ddof=1) / np.sqrt(np.mean(np.square(errors))) < 1.6


def test_exponents_say_their_unit():
    steps, timed = (score(lozi(), lozi(), dt=dt) for dt in (None, 0.5))
    assert (steps.lyapunov_unit, timed.lyapunov_unit) == ("per step", "per unit time")
    assert timed.lyapunov[0] == pytest.approx(2 * steps.lyapunov[0])


def test_a_model_that_is_right_at_first_and_then_diverges_gets_the_worst_scores():
    leaky = tent(2.001)
    assert not run_orbit(leaky, [0.3], 200).diverged
    scores = score(leaky, tent(1.999), settings=DynamicsSettings(steps=30_000, burn_in=0))
    assert (scores.status, scores.d_h) == ("diverged", 1)
    assert scores.d_stsp > 15
    assert np.isnan(scores.lyapunov).all()


def test_a_collapsed_model_scores_badly():
    scores = score(lozi(0.2), lozi())
    assert scores.status == "fixed point"
    assert scores.d_stsp > 10
    assert scores.d_h > 0.8


def test_own_data_may_have_uneven_trials_and_gaps():
    trials = [free_values(lozi(), steps, steps, "stochastic") for steps in (50, 173, 400)]
    for trial in trials:
        trial[np.random.default_rng(0).random(trial.shape) < 0.1] = np.nan
    trials[0][:3], trials[2][100:120] = np.nan, np.nan
    settings = DynamicsSettings(steps=1_000, starts=2)
    right, wrong = (
        score_against_data(model, Recording(trials), settings, dt=None, seed=0)
        for model in (lozi(), lozi(1.3))
    )
    assert (right.status, right.estimator) == ("chaotic", "mixture")
    assert right.d_stsp == pytest.approx(right.d_stsp_floor, abs=0.3)
    assert right.d_h == pytest.approx(right.d_h_floor, abs=0.05)
    assert wrong.d_stsp > right.d_stsp + 1


def test_noise_that_throws_a_model_off_its_attractor_is_reported():
    trials = [free_values(lozi(), 4_000, 0)]
    shaken = replace(lozi(), Q=np.ones(3))
    assert (
        score_against_data(shaken, Recording(trials), SETTINGS, dt=None, seed=0).status
        == "diverged"
    )


def test_halves_keep_every_step_and_every_boundary():
    first, second = halves([np.ones((steps, 1)) for steps in (50, 173, 401)])
    assert ([*map(len, first)], [*map(len, second)]) == ([50, 173, 89], [312])


@pytest.mark.parametrize(
    ("shape", "message"), [((1, 2), "too short"), ((12, 2), "needs 10"), ((99, 3), "2 channels")]
)
def test_unusable_data_are_refused(shape, message):
    with pytest.raises(InputError, match=message):
        score_against_data(lozi(), Recording([np.ones(shape)]), SETTINGS, dt=None, seed=0)
