from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from palrnn.kernels.rollout import run
from palrnn.model.equations import Weights

SEEDS = st.integers(0, 2**32)


def random_weights(rng, latent=5, gated=2, channels=3):
    shapes = {"A": latent, "W": (latent, latent), "h": latent}
    shapes |= {"C": (latent, 2), "O": (channels, latent)}
    arrays = {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}
    return Weights(**arrays, n_gated=gated, channels=channels)


@given(SEEDS)
def test_the_step_and_its_compiled_twin_follow_the_formula_with_inputs(seed):
    rng = np.random.default_rng(seed)
    model, z, inputs = random_weights(rng), rng.normal(size=5), rng.normal(size=(6, 2))
    twin, _ = run(model.A, model.W.T.copy(), model.drive(inputs), 2, z, 6, 5, np.empty(0), 0.0, rng)
    for u, compiled in zip(inputs, twin, strict=True):
        expected = model.A * z + model.W @ np.r_[z[:3], z[3:].clip(0)] + model.h + model.C @ u
        z = model.step(z, inputs=u)
        np.testing.assert_allclose([z, compiled], [expected, expected], atol=1e-12)


@given(SEEDS)
def test_the_jacobian_is_the_steps_derivative(seed):
    rng = np.random.default_rng(seed)
    model, z = replace(random_weights(rng), C=None, O=None), rng.normal(size=5)
    tensors = replace(model, **{name: torch.tensor(getattr(model, name)) for name in "AWh"})
    derivative = torch.autograd.functional.jacobian(tensors.step, torch.tensor(z))
    np.testing.assert_allclose(model.jacobian(model.gated(z) > 0), derivative, atol=1e-12)


@pytest.mark.parametrize("has_matrix", [False, True])
@given(SEEDS, st.floats(0, 1))
def test_forcing_moves_the_output_by_its_share_and_skips_missing_values(has_matrix, seed, share):
    rng = np.random.default_rng(seed)
    model, z, x = random_weights(rng), rng.normal(size=5), np.array([1.0, np.nan, -2.0])
    model = model if has_matrix else replace(model, O=None)
    moved = model.observe(model.force(z, x, share)) - model.observe(z)
    np.testing.assert_allclose(moved, share * np.nan_to_num(x - model.observe(z)), atol=1e-9)
