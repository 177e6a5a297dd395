"""Forcing by a share of the way, in each back end, against autograd on one window at a time."""

import importlib

import numpy as np
import pytest
import torch

from palrnn.paper.forcing.state import Problem
from palrnn.paper.forcing.train import Run, train_itf
from palrnn.settings.itf import ITFSettings

# Triton's interpreter computes with NumPy, which warns of the NaN that marks a missing value.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
M, P, N, STEPS = 5, 2, 2, 5


def plain_loss(weights, windows, tau, share):
    A, W, h, B = weights.split([M, M * M, M, N * M])
    errors = []
    for x in windows:
        z = x[0].nan_to_num() @ B.view(N, M)
        for t in range(STEPS):
            pull = ~x[t].isnan() * (1.0 if t == 0 else share * (t % tau == 0))
            z = torch.cat([(1 - pull) * z[:N] + pull * x[t].nan_to_num(), z[N:]])
            z = A * z + W.view(M, M) @ torch.cat([z[:-P], z[-P:].relu()]) + h
            errors.append((z[:N] - x[t + 1])[~x[t + 1].isnan()])
    return torch.cat(errors).square().mean()


@pytest.mark.parametrize("name", ["numba", "torch", "triton"])
@pytest.mark.parametrize(("tau", "share"), [(1, 0.2), (2, 0.7)])
def test_loss_and_gradient_match_autograd(name, tau, share):
    pytest.importorskip(name)
    backend, rng = (
        importlib.import_module(f"palrnn.paper.forcing.{name}_backend"),
        np.random.default_rng(0),
    )
    weights = rng.normal(0, 0.4, (1, M * (M + 2 + N))).astype(np.float32)
    data = rng.standard_normal((30, N)).astype(np.float32)
    data[rng.random(data.shape) < 0.2] = np.nan
    starts, taus = np.array([[0, 7, 20]]), np.array([tau])
    problem = Problem(M, P, N, 3, STEPS, 1e9, share)
    if name == "triton":
        state = {"weights": weights, "first_moment": 0 * weights, "second_moment": 0 * weights}
        still = np.zeros((1, 2), np.float32)
        state, loss = backend.radam(state, data, starts[None], taus, still, problem)
        gradient = 10 * state["first_moment"]
    else:
        loss, gradient = backend.gradients(data, taus, problem)(weights, starts)

    exact = torch.tensor(weights[0], dtype=torch.float64, requires_grad=True)
    windows = torch.tensor(data[starts[0, :, None] + np.arange(STEPS + 1)]).double()
    expected = plain_loss(exact, windows, tau, share)
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(gradient[0], exact.grad, atol=1e-5 * exact.grad.norm())


def test_soap_on_a_gpu_falls_back_with_a_line_and_agrees_with_the_cpu(caplog):
    trials = [np.random.default_rng(0).standard_normal((50, 2))]
    sizes = {"latent": M, "gated": P, "batch": 2, "steps": STEPS, "updates": 3}
    settings = ITFSettings(**sizes, first_rate=0.5, optimiser="soap", share=0.3)
    gpu, cpu = (train_itf(trials, [Run(1, 0)], settings, device=on)[0] for on in ("cuda", "cpu"))
    assert gpu.backend == "torch" and "batched PyTorch" in caplog.text
    np.testing.assert_allclose(gpu.model.W, cpu.model.W, atol=1e-5)


def test_the_papers_settings_are_dumped_without_the_additions():
    assert not {"optimiser", "share"} & set(ITFSettings().model_dump())
