"""Guarded fine-tuning must leave a model that keeps the true pace without its noise."""

from pathlib import Path

import numpy as np
import pytest
from factories import random_model
from scipy.stats import trim_mean

from palrnn.analysis.runs import free_values
from palrnn.data.recording import Recording
from palrnn.data.windows import Windows
from palrnn.model.file import load_model
from palrnn.paper.finetuning.guarded import choose, climb
from palrnn.settings.finetuning import GuardedSettings
from palrnn.support.checkpoint import Checkpoint
from palrnn.systems.simulation import simulate

# Tuned on Lorenz-63 at noise (0.1, 0.1) with `hidden_noise: null`.
FAST = Path(__file__).with_name("runs_fast.npz")


def turns_per_step(orbits):
    """Each turn of Lorenz-63 takes z up through 27, the height of its foci.

    The trimmed mean leaves out the few runs that start at a focus and linger there.
    """
    above = np.array(orbits)[..., 2] > 27
    return trim_mean(np.mean(above[:, 1:] & ~above[:, :-1], axis=1), 0.2)


def pace(model, data):
    """Over many short runs, since without the guard a long one may end at a focus."""
    runs = [
        free_values(model, 1500, seed, burn_in=100, recording=Recording(data)) for seed in range(60)
    ]
    return turns_per_step(model.to_data_units(np.array(runs)))


def test_a_model_that_ran_fast_comes_back_to_the_true_pace():
    fast = load_model(FAST)
    data = [fast.to_model_units(simulate("lorenz63", 40_000, 0.1, 0.1, 0))]
    settings = GuardedSettings(steps=160, windows=3, checkpoints=1)
    (tuned,) = climb(fast, Windows(data, settings.window), settings, 0, Checkpoint()).values()
    true = turns_per_step(np.split(simulate("lorenz63", 90_000, 0, 0, 0), 60))
    before, after = (pace(model, data) / true for model in (fast, tuned))
    assert before > 1.02
    assert after == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(tuned.Q[3:], 1e-6)


@pytest.mark.parametrize(("late_gain", "chosen"), [(1.0, 1000), (-1.0, 100)])
def test_a_noisy_checkpoint_is_taken_only_if_no_quiet_one_gains(late_gain, chosen):
    evidence = {0: 0.0, 100: 2.0, 1000: late_gain}
    candidates = dict.fromkeys(evidence, random_model(0))
    assert choose(candidates, evidence, [], GuardedSettings(guard=False), 0)[0] == chosen
