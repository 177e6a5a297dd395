"""One full-size ITF update on one core: the fused kernel, a PyTorch loop and a jitted JAX scan.

Run `python benchmarks/trainer.py`. JAX is optional: envs/requirements-benchmark.txt.
"""

from timing import best_seconds, product_rate  # isort: skip

from importlib.util import find_spec

import numpy as np
import torch

from palrnn.paper.forcing import numba_backend
from palrnn.paper.forcing.optimisers import RAdam
from palrnn.paper.forcing.state import Problem, initial_weights
from palrnn.settings.itf import ITFSettings
from palrnn.systems.simulation import simulate

M, P, N, BATCH, STEPS, TAU = 30, 10, 3, 16, 200, 16
FLOP = 3 * 2 * M * M * BATCH * STEPS
RAW = simulate("lorenz63", 80_000, 0.1, 0.1, 0)
DATA = ((RAW - RAW.mean(axis=0)) / RAW.std(axis=0)).astype(np.float32)
WEIGHTS = initial_weights(M, N, np.random.default_rng(0))
STARTS = np.random.default_rng(0).integers(len(DATA) - STEPS, size=(1000, BATCH))
RADAM, PROBLEM = RAdam(ITFSettings()), Problem(M, P, N, BATCH, STEPS, 10.0)
STATE, SCHEDULE = RADAM.start(WEIGHTS[None]), RADAM.schedule(0, len(STARTS))


def split(weights):
    A, W, h, B = (weights[:M], *np.split(weights[M:], [M * M, M * M + M]))
    return A, W.reshape(M, M), h, B.reshape(N, M)


def windows(updates: int):
    """(updates, steps + 1, batch, N)"""
    return DATA[STARTS[:updates, None] + np.arange(STEPS + 1)[:, None]]


def fused() -> float:
    arguments = STATE, DATA, STARTS[None], np.array([TAU]), SCHEDULE, PROBLEM
    return best_seconds(lambda: numba_backend.radam(*arguments), repeats=5) / len(STARTS)


def separate() -> float:
    """The kernel's gradient with RAdam in NumPy, which shows what fusing them pays."""
    gradients = numba_backend.gradients(DATA, np.array([TAU]), PROBLEM)
    return best_seconds(lambda: RADAM.advance(STATE, gradients, STARTS[None], 0)) / len(STARTS)


def pytorch_loop() -> float:
    A, W, h, B = weights = [torch.tensor(part, requires_grad=True) for part in split(WEIGHTS)]
    optimiser, batches = torch.optim.RAdam(weights, lr=1e-3), torch.tensor(windows(10))

    def train() -> None:
        for x in batches:
            z, predictions = x[0] @ B, []
            for t in range(STEPS):
                if t % TAU == 0:
                    z = torch.cat([x[t], z[:, N:]], dim=1)
                z = A * z + torch.cat([z[:, :-P], z[:, -P:].relu()], dim=1) @ W.T + h
                predictions.append(z)
            optimiser.zero_grad()
            (torch.stack(predictions)[..., :N] - x[1:]).square().mean().backward()
            torch.nn.utils.clip_grad_norm_(weights, 10.0)
            optimiser.step()

    return best_seconds(train) / len(batches)


def jax_scan() -> float:
    import jax
    import jax.numpy as jnp

    forced = (np.arange(STEPS) % TAU == 0)[:, None, None] & (np.arange(M) < N)
    floor = np.where(np.arange(M) < M - P, -np.inf, 0).astype(np.float32)

    def loss(weights, x):
        A, W, h, B = split(weights)

        def step(z, inputs):
            z = jnp.where(*inputs, z)
            z = A * z + jnp.maximum(z, floor) @ W.T + h
            return z, z[:, :N]

        teacher = jnp.pad(x[:-1], ((0, 0), (0, 0), (0, M - N)))
        return jnp.mean((jax.lax.scan(step, x[0] @ B, (forced, teacher))[1] - x[1:]) ** 2)

    def update(state, inputs):
        (weights, first, second), (x, (size, adaptive)) = state, inputs
        gradient = jax.grad(loss)(weights, x)
        gradient *= jnp.minimum(1, 10 / (jnp.linalg.norm(gradient) + 1e-6))
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        weights -= size * first / jnp.where(adaptive > 0, jnp.sqrt(second) + 1e-8, 1)
        return (weights, first, second), None

    train = jax.jit(lambda state, inputs: jax.lax.scan(update, state, inputs)[0])
    state, inputs = (WEIGHTS, 0 * WEIGHTS, 0 * WEIGHTS), (windows(100), SCHEDULE[:100])
    return best_seconds(lambda: jax.block_until_ready(train(state, inputs))) / 100


def main() -> None:
    ours, rate = fused(), product_rate("float32")
    print(f"float32 product: {rate / 1e9:.0f} GFLOP/s")
    print(f"fused kernel:    {ours * 1e3:.3f} ms, {FLOP / ours / rate:.0%} of the product rate")
    baselines = {"separate RAdam": separate, "PyTorch loop": pytorch_loop} | (
        {"JAX scan": jax_scan} if find_spec("jax") else {}
    )
    for name, baseline in baselines.items():
        seconds = baseline()
        print(f"{name + ':':16} {seconds * 1e3:.2f} ms, {seconds / ours:.1f} times the kernel's")


if __name__ == "__main__":
    main()
