"""The forecast fit's loss and gradient on one core: the fused kernel against a jitted JAX scan.

Run `python benchmarks/forecast_kernel.py`. JAX is optional: envs/requirements-benchmark.txt.
"""

from timing import best_seconds, product_rate  # isort: skip

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from palrnn.kernels import forecast as kernel

STATES, GATES, FEATURES, SOFTNESS = 8, 64, 25, 0.1
CALLS, REPEATS = 50, 7
RNG = np.random.default_rng(0)
SHAPES = [(GATES, STATES + 1), (STATES, GATES + STATES + 1)]
SHAPES += [(GATES, FEATURES + 1), (STATES, GATES + FEATURES + 1)]
WEIGHTS = [RNG.normal(0, 0.1 / shape[1] ** 0.5, shape).astype(np.float32) for shape in SHAPES]
ROWS, READ = (RNG.standard_normal((5_000, width), np.float32) for width in (1, FEATURES))
STARTS = RNG.integers(4_000, size=kernel.WINDOWS)


def fused(horizon: int) -> Callable[[], float]:
    layers = kernel.layer(*WEIGHTS[:2], horizon), kernel.layer(*WEIGHTS[2:], 1)
    work = kernel.room(horizon, 1, STATES)
    return lambda: kernel.loss_and_gradient(*layers, work, ROWS, READ, STARTS, horizon, 3, SOFTNESS)


def jax_scan(horizon: int) -> Callable[[], float]:
    import jax
    import jax.numpy as jnp

    def layer(weights, x):
        sources = jnp.c_[x, jnp.ones(len(x))]
        arguments = sources @ weights[0].T
        slopes = jnp.clip((arguments + 1) / 2, 0, 1)
        return jnp.c_[slopes * (arguments + 1 - slopes), sources] @ weights[1].T

    def loss(weights, values, first, at_tie):
        def step(x, _):
            return jnp.clip(x + layer(weights[:2], x), -kernel.FARTHEST, kernel.FARTHEST), x

        last, run = jax.lax.scan(step, layer(weights[2:], first), length=horizon)
        errors, read = jnp.r_[run, last[None]][..., :1] - values, layer(weights[2:], at_tie)
        apart = (run[3] - read) / jnp.sqrt(read.var(axis=0) + kernel.LEAST_VARIANCE)
        tie = jnp.sqrt(apart**2 + kernel.TIE_SOFTNESS**2).mean()
        return jnp.sqrt(errors**2 + SOFTNESS**2).mean() + kernel.TIE_WEIGHT * tie

    data = WEIGHTS, ROWS[STARTS + np.arange(horizon + 1)[:, None]], READ[STARTS], READ[STARTS + 3]
    both, data = jax.jit(jax.value_and_grad(loss)), jax.device_put(data)
    return lambda: float(jax.block_until_ready(both(*data))[0])


def seconds(work: Callable[[], float]) -> float:
    return best_seconds(lambda: [work() for _ in range(CALLS)], 2) / CALLS


def with_error(values: list[float]) -> str:
    return f"{np.mean(values):.3g} ± {np.std(values, ddof=1) / len(values) ** 0.5:.1g}"


def main() -> None:
    for horizon in 20, 60, 300:
        own, other = fused(horizon), jax_scan(horizon) if find_spec("jax") else None
        # A product and its two gradients, at two operations for each weight and window.
        sizes = horizon * sum(w.size for w in WEIGHTS[:2]) + 2 * sum(w.size for w in WEIGHTS[2:])
        operations = 6 * kernel.WINDOWS * sizes
        shares = [100 * operations / seconds(own) / product_rate("float32") for _ in range(REPEATS)]
        line = f"{horizon} steps: {1e3 * seconds(own):.3f} ms, {with_error(shares)}% of BLAS"
        if other:
            assert np.isclose(own(), other(), rtol=1e-3)
            ratios = [seconds(other) / seconds(own) for _ in range(REPEATS)]
            line += f", and JAX takes {with_error(ratios)} times as long"
        print(line)


if __name__ == "__main__":
    main()
