"""The evidence fit's kernels on one core, against BLAS and against the plain definition.

Run `python benchmarks/evidence_kernel.py`. The operations counted are those that the kernels' own
algorithm needs, without padding.
"""

from timing import best_seconds, product_rate  # isort: skip

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np

from palrnn.analysis.runs import run_orbit
from palrnn.inference.lane_definition import filter_window
from palrnn.inference.lane_evidence import lane_evidence, linearize, linearize_noise, matrix_steps
from palrnn.model.rounded_gates import Factors
from palrnn.systems.simulation import advance

WINDOW, NOISE = 1000, 0.1
# Name, states, time step, gates, rows
CASES = [("lorenz63", 3, 0.01, 32, 48_000), ("lorenz96", 10, 0.02, 96, 16_000)]


def regressed(name: str, d: int, dt: float, gates: int, rows: int) -> tuple[Factors, np.ndarray]:
    """A model from least squares on the true states, and noisy windows of them."""
    rng = np.random.default_rng(0)
    x = advance(name, rng.uniform(1, 3, d), dt, np.zeros((rows + 1000, d)))[1000:]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    U = rng.normal(0, 0.5 / np.sqrt(d), (gates, d))
    b, V = -np.vecdot(U, rng.choice(x, gates)), np.zeros((d, gates + d + 1))
    factors = Factors(U, b, V, np.full(d, 1e-4), np.full(d, NOISE**2), np.zeros(d), np.eye(d))
    V = np.linalg.lstsq(factors.features(x[:-1]), np.diff(x, axis=0))[0].T
    return replace(factors, V=V, starts=x[:1]), rng.normal(x, NOISE).reshape(-1, WINDOW, d)


def operations(factors: Factors, stride: int) -> float:
    """Floating-point operations for each row. One in double precision counts twice."""
    d, P, n = factors.n_states, factors.n_gates, factors.theta.size
    in_double = P * (d * d + 2 * d + 4) + 4 * d**3
    sums = d * (d + 1) * (3 * P + d + 1) + (2 * d + 1) * d * n / stride
    return 2 * (2 * in_double + sums) + d * n * (n + 1) / stride


def measure(factors: Factors, windows: np.ndarray, rate: float) -> None:
    rows, marks = len(windows) * WINDOW, set(matrix_steps(100, 8))
    plain = best_seconds(lambda: filter_window(factors, windows[0, :100], None, marks), 1) / 100
    print(f"{factors}, {factors.theta.size} weights, {rows:,} rows")
    for stride in (8, 32):
        seconds = best_seconds(partial(linearize, factors, windows, stride=stride), 2)
        rate = max(rate, product_rate("float32"))  # A busy neighbour can halve one measurement.
        share = operations(factors, stride) * rows / seconds / rate
        ratio = f", {plain * rows / seconds:.0f} times the definition" if stride == 8 else ""
        print(f"  linearize, stride {stride}: {1e3 * seconds:.1f} ms, {share:.0%} of BLAS{ratio}")
    levels = run_orbit(factors, factors.starts[0], rows).regions
    for name, work in {
        "lane_evidence": partial(lane_evidence, factors, windows),
        "linearize_noise": partial(linearize_noise, factors, windows),
        "free_run": partial(run_orbit, factors, factors.starts[0], rows),
        "all exponents": partial(factors.log_stretches, levels, factors.n_states),
    }.items():
        print(f"  {name}: {1e3 * best_seconds(work):.1f} ms")
    for times in (1, 10):
        tracemalloc.start()
        linearize(factors, times * list(windows), stride=128)
        print(f"  memory, {times * rows:,} rows: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    single = product_rate("float32")
    print(f"BLAS, single precision: {single / 1e9:.0f} GFLOP/s")
    for case in CASES:
        measure(*regressed(*case), single)
