"""The evidence and the training gradient with inputs and with an observation matrix."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from factories import random_model
from numpy.testing import assert_allclose
from oracles import joint_gaussian
from scipy.stats import multivariate_normal

import palrnn
from palrnn.model.model import as_model
from palrnn.model.rounded_gates import Factors
from palrnn.paper.filters import compiled, definitions
from palrnn.paper.filters.batch import Batch
from palrnn.paper.forcing import numba_backend
from palrnn.paper.forcing.state import Problem


@pytest.mark.parametrize("factored", [False, True])
def test_the_evidence_of_a_linear_model_is_that_of_the_joint_gaussian(factored):
    rng, L, N = np.random.default_rng(0), 8, 9
    plain, C = random_model(0, latent=3, gated=0), rng.normal(size=(3, 2))
    R, sizes = rng.uniform(0.5, 1, N), np.array([3.0, 2.0])
    # Orthogonal in units of the noise, so that the components' noise is diagonal too.
    O = np.sqrt(R)[:, None] * np.linalg.qr(rng.normal(size=(N, 2)))[0] * sizes  # noqa: E741
    F, u = np.diag(plain.A) + plain.W, rng.normal(size=(L, 2))
    mean, cov = joint_gaussian(plain, L)
    pushed = [np.zeros(3)]
    for row in u[:-1]:
        pushed.append(F @ pushed[-1] + C @ row)
    reading = np.kron(np.eye(L), np.c_[O, np.zeros(N)])
    law = multivariate_normal(
        reading @ (mean + np.ravel(pushed)), reading @ cov @ reading.T + np.diag(np.tile(R, L))
    )
    y, model = law.rvs(random_state=1).reshape(L, N), replace(plain, C=C)
    if factored:
        V, noise = np.c_[F - np.eye(3), C, plain.h], (plain.Q, plain.R)
        model = as_model(Factors(np.empty((0, 5)), [], V, *noise, plain.init_mean, plain.init_cov))
    scaling = {"data_mean": np.ones(N), "data_scale": np.full(N, 2.0)}
    model = replace(model, O=O, R=R, component_R=sizes**-2, **scaling)
    data = palrnn.Series((1 + 2 * y,), inputs=palrnn.Series((u,)))
    found = palrnn.evidence(model, data, window=L, particles=2, repeats=2, device="cpu")
    assert found.log_evidence_per_step == pytest.approx(law.logpdf(y.ravel()) / L - N * np.log(2))


def test_the_kernel_and_its_definition_agree_on_a_gated_model_with_inputs():
    rng = np.random.default_rng(0)
    model = replace(random_model(1), C=rng.normal(0, 0.3, (4, 1)))
    batch = Batch.over(model, rng.normal(0, 0.5, (2, 6, 3)))
    fast, plain = compiled.score(batch), definitions.score(batch)
    assert_allclose(fast.value, plain.value)
    assert_allclose(fast.theta, plain.theta, atol=1e-8)
    assert not np.allclose(fast.value, compiled.likelihood(replace(batch, pushes=None)))


def test_the_training_gradient_with_inputs_is_that_of_autograd():
    rng, (K, N, M, P, tau) = np.random.default_rng(0), (2, 2, 7, 3, 3)
    data = rng.normal(size=(12, N + K)).astype(np.float32)
    weights = rng.normal(0, 0.2, M * (M + 2 + N)).astype(np.float32)
    gradients = numba_backend.gradients(data, np.array([tau]), Problem(M, P, N, 1, 11, 1.0, 1.0, K))
    (loss,), (gradient,) = gradients(weights[None], np.array([[0]]))
    flat, (x, u) = torch.tensor(weights, requires_grad=True), torch.tensor(data).split(N, dim=1)
    A, W, h, B = flat.split([M, M * M, M, N * M])
    W, z, errors = W.view(M, M)[K:], x[0] @ B.view(N, M)[:, K:], []
    for t in range(11):
        z = torch.cat([x[t], z[N:]]) if t % tau == 0 else z
        z = A[K:] * z + W[:, K:] @ torch.cat([z[:-P], z[-P:].relu()]) + W[:, :K] @ u[t] + h[K:]
        errors.append(z[:N] - x[t + 1])
    expected = torch.stack(errors).square().mean()
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    assert_allclose(gradient, torch.autograd.grad(expected, flat)[0], atol=1e-5)
