import numpy as np
import pytest
from factories import random_model, simulate
from oracles import itf_loss

from palrnn.paper.forcing import numba_backend
from palrnn.paper.forcing.rollout import residual_variances
from palrnn.paper.forcing.state import Problem
from palrnn.paper.forcing.train import Run, train_itf
from palrnn.settings.itf import ITFSettings
from palrnn.support.errors import InputError

SETTINGS = ITFSettings(latent=6, gated=2, updates=1500, batch=4, steps=20, first_rate=1e-2)
CIRCLE = np.column_stack([np.sin(0.2 * np.arange(500)), np.cos(0.2 * np.arange(500))])


def test_training_learns_a_rotation_through_gaps_and_sets_the_baseline_noise():
    data = np.where(np.random.default_rng(0).random(CIRCLE.shape) < 0.1, np.nan, CIRCLE)
    (trained,) = train_itf([data], [Run(5, 0)], SETTINGS)
    assert itf_loss(trained.model, CIRCLE[None], 5) < 1e-2
    variances = residual_variances(trained.model, data[:483].reshape(-1, 21, 2), 5)
    np.testing.assert_allclose(trained.model.R, 0.9 * variances)
    np.testing.assert_allclose(trained.model.Q, 0.1 * variances.mean())


def test_the_kernels_loss_is_that_of_the_forced_rollout():
    model = random_model(0, latent=5, gated=3)
    data = simulate(model, 30, 0).astype(np.float32)
    data[[0, 4, 5], [1, 0, 1]] = np.nan
    weights = np.r_[model.theta, model.B.ravel()].astype(np.float32)[None]
    gradients = numba_backend.gradients(data, np.array([4]), Problem(5, 3, 2, 1, 29, 10.0))
    losses, _ = gradients(weights, np.zeros((1, 1), np.int64))
    assert losses.item() == pytest.approx(itf_loss(model, data[None].astype(float), 4), rel=1e-5)


def test_a_run_does_not_depend_on_its_neighbours():
    together = train_itf([CIRCLE], [Run(3, 0), Run(5, 1)], SETTINGS)
    (alone,) = train_itf([CIRCLE], [Run(5, 1)], SETTINGS)
    assert np.array_equal(together[1].model.theta, alone.model.theta)
    assert not np.array_equal(together[0].model.theta, alone.model.theta)


def test_a_diverged_run_is_a_status():
    settings = SETTINGS.model_copy(update={"first_rate": 1e4, "last_rate": 1e4})
    (trained,) = train_itf([CIRCLE], [Run(5, 0)], settings)
    assert (trained.status, trained.model) == ("diverged", None)


def test_more_channels_than_units_is_an_error():
    with pytest.raises(InputError, match="latent must be at least 7"):
        train_itf([np.zeros((50, 7))], [Run(5, 0)], SETTINGS)
