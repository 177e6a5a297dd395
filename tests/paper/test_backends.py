"""Each back end against torch.optim.RAdam on a window-by-window loss."""

import importlib
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from palrnn.paper.forcing.optimisers import RAdam
from palrnn.paper.forcing.state import Problem
from palrnn.paper.forcing.torch_backend import loss_and_gradient
from palrnn.paper.forcing.train import Run, train_each, train_itf
from palrnn.settings.itf import ITFSettings

# The interpreter computes with NumPy, which warns of the NaN that marks a missing value.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SMALL = Problem(latent=5, gated=2, channels=2, batch=3, steps=4, clip=10.0)


@pytest.fixture(params=["numba fused", "triton fused", "numba gradient", "torch gradient"])
def advance(request):
    """The updates from `first` on, in a back end's own loop or from its gradients."""
    name, form = request.param.split()
    pytest.importorskip(name)
    backend = importlib.import_module(f"palrnn.paper.forcing.{name}_backend")

    def take(state, data, starts, taus, optimiser, problem, first=0):
        if form == "gradient":
            return optimiser.advance(state, backend.gradients(data, taus, problem), starts, first)
        schedule = optimiser.schedule(first, first + starts.shape[1])
        return backend.radam(state, data, starts, taus, schedule, problem)

    return take


def make_case(problem, taus, updates, missing=0.0):
    rng = np.random.default_rng(0)
    M, N = problem.latent, problem.channels
    weights = rng.normal(0, 0.5 / np.sqrt(M), (len(taus), M * (M + 2 + N))).astype(np.float32)
    data = rng.standard_normal((60, N)).astype(np.float32)
    data[rng.random(data.shape) < missing] = np.nan
    starts = rng.integers(0, 60 - problem.steps, (len(taus), updates, problem.batch))
    radam = RAdam(ITFSettings(updates=updates, first_rate=0.05, last_rate=0.02, clip=problem.clip))
    return radam.start(weights), data, starts, np.array(taus), radam, problem


def plain_loss(weights, windows, tau, problem):
    M, N, linear = problem.latent, problem.channels, problem.latent - problem.gated
    A, W, h, B = weights.split([M, M * M, M, N * M])
    errors = []
    for x in windows:
        z = x[0].nan_to_num() @ B.view(N, M)
        for t in range(problem.steps):
            if t % tau == 0:
                z = torch.cat([torch.where(x[t].isnan(), z[:N], x[t]), z[N:]])
            z = A * z + W.view(M, M) @ torch.cat([z[:linear], z[linear:].relu()]) + h
            errors.append((z[:N] - x[t + 1])[~x[t + 1].isnan()])
    return torch.cat(errors).square().mean()


def plain_training(initial, data, starts, tau, problem):
    weights = torch.tensor(initial, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.RAdam([weights])
    losses = []
    for firsts, rate in zip(starts, np.geomspace(0.05, 0.02, len(starts)), strict=True):
        windows = torch.tensor(data[firsts[:, None] + np.arange(problem.steps + 1)]).double()
        loss = plain_loss(weights, windows, tau, problem)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_([weights], problem.clip)
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        losses.append(loss.item())
    moments = optimiser.state[weights]
    return weights.detach(), moments["exp_avg"], moments["exp_avg_sq"], losses


def assert_close(actual, expected):
    assert np.linalg.norm(actual - np.asarray(expected)) < 1e-4 * np.linalg.norm(expected)


CASES = {
    "past the warm-up": (SMALL, [2], 8, 0.0),
    "missing values, several taus": (SMALL, [1, 3, 2**40], 1, 0.3),
    "clipped": (replace(SMALL, clip=0.01), [2], 2, 0.0),
    "paper size": (Problem(30, 10, 3, 16, 6, 10.0), [4], 1, 0.0),
    "two tiles, many channels": (Problem(40, 7, 17, 19, 3, 10.0), [2], 1, 0.1),
    "linear, one of everything": (Problem(1, 0, 1, 1, 1, 10.0), [1], 1, 0.0),
    "all units gated and observed": (Problem(3, 3, 3, 2, 4, 10.0), [2], 1, 0.2),
}


@pytest.mark.parametrize("case", CASES)
def test_updates_match_radam_with_autograd(advance, case):
    state, data, starts, taus, _, problem = arguments = make_case(*CASES[case])
    new, losses = advance(*arguments)
    assert not state["first_moment"].any(), "the arguments must stay untouched"
    for k, tau in enumerate(taus):
        expected = plain_training(state["weights"][k], data, starts[k], tau, problem)
        assert_close(
            new["weights"][k] - state["weights"][k], expected[0].numpy() - state["weights"][k]
        )
        assert_close(new["first_moment"][k], expected[1])
        assert_close(new["second_moment"][k], expected[2])
        assert_close(losses[k], expected[3])


def test_an_overflowing_model_is_skipped_and_leaves_its_neighbour_alone(advance):
    state, *rest = make_case(SMALL, [4, 4], updates=1)
    healthy, _ = advance(state, *rest)
    state["weights"][0] *= 1e20
    new, losses = advance(state, *rest)
    assert np.isnan(losses[0, 0])
    np.testing.assert_array_equal(new["weights"][0], state["weights"][0])
    assert not new["first_moment"][0].any()
    np.testing.assert_array_equal(new["weights"][1], healthy["weights"][1])


def test_windows_with_nothing_observed_have_no_loss_and_no_gradient(advance):
    new, losses = advance(*make_case(SMALL, [2], updates=1, missing=1.0))
    assert losses[0, 0] == 0
    assert not new["first_moment"].any()


def test_two_calls_equal_one(advance):
    state, data, starts, taus, radam, problem = arguments = make_case(SMALL, [2], updates=2)
    whole, _ = advance(*arguments)
    for first in range(2):
        state, _ = advance(state, data, starts[:, first : first + 1], taus, radam, problem, first)
    np.testing.assert_array_equal(state["weights"], whole["weights"])


@pytest.mark.parametrize(("latent", "name"), [(6, "triton"), (65, "torch")])
def test_the_trainer_picks_the_back_end_by_size_and_agrees_with_the_cpu(latent, name, caplog):
    pytest.importorskip("triton")
    trials = [np.random.default_rng(0).standard_normal((50, 2))]
    settings = ITFSettings(latent=latent, gated=2, updates=2, batch=2, steps=4, first_rate=0.1)
    (gpu,) = train_itf(trials, [Run(2, 0)], settings, device="cuda")
    (cpu,) = train_itf(trials, [Run(2, 0)], settings)
    assert gpu.backend == name
    assert ("batched PyTorch" in caplog.text) == (name == "torch")
    assert_close(gpu.model.W, cpu.model.W)
    assert gpu.loss == pytest.approx(cpu.loss, rel=1e-5)


def test_runs_with_data_of_their_own_share_a_launch_of_the_triton_kernel():
    pytest.importorskip("triton")
    settings = ITFSettings(latent=5, gated=2, updates=3, batch=2, steps=3, first_rate=0.1)
    first, second = ([np.random.default_rng(n).normal(n, 1, (30 + n, 2))] for n in (0, 4))
    datasets, runs = [first, second, first], [Run(2, 0), Run(2, 0), Run(3, 1)]
    together = train_each(datasets, runs, settings, "cuda")
    for data, run, found in zip(datasets, runs, together, strict=True):
        (alone,) = train_itf(data, [run], settings)
        assert found.backend == "triton" and found.loss == pytest.approx(alone.loss, rel=1e-4)
        np.testing.assert_allclose(found.model.theta, alone.model.theta, atol=1e-5)
        np.testing.assert_allclose(found.model.R, alone.model.R, rtol=1e-3)


def test_a_triton_that_cannot_compile_leaves_the_training_to_pytorch(monkeypatch, caplog):
    def no_compiler(*_):
        raise RuntimeError("Failed to find C compiler")

    pytest.importorskip("triton")
    monkeypatch.setattr("palrnn.paper.forcing.triton_backend.radam", no_compiler)
    settings = ITFSettings(latent=5, gated=2, updates=2, batch=2, steps=3)
    data = [np.random.default_rng(0).normal(size=(30, 2))]
    (run,) = train_itf(data, [Run(2, 0)], settings, device="cuda")
    assert run.backend == "torch" and "C compiler" in caplog.text


class OneDevice(TorchDispatchMode):
    """PyTorch itself lets many operations mix meta tensors with those on the host."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        tensors = [x for x in tree_leaves((arguments, options)) if isinstance(x, torch.Tensor)]
        assert len({x.device for x in tensors if x.ndim}) <= 1, function
        return function(*arguments, **options or {})


def test_a_gradient_needs_nothing_from_the_host_as_a_cuda_graph_demands():
    state, data, starts, taus, _, problem = make_case(SMALL, [2, 3], updates=1)
    windows = data[starts[:, 0, :, None] + np.arange(problem.steps + 1)]
    tensors = [torch.tensor(array).to("meta") for array in (state["weights"], windows, taus)]
    with OneDevice():
        _, gradient = loss_and_gradient(*tensors, problem)
        with pytest.raises(AssertionError):
            tensors[2][torch.zeros(1, dtype=torch.long)]
    assert gradient.is_meta and gradient.shape == state["weights"].shape
