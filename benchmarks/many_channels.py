"""What many channels cost: `python benchmarks/many_channels.py` prints the table of the manual.

Each seed mixes one orbit of Lorenz-63 into more and more channels, with 10% noise on each.
"""

import time
import tracemalloc

import numpy as np
import timing  # noqa: F401  (it pins the process to one core)

import palrnn
from palrnn.systems.simulation import simulate

ROWS, SEEDS = 20_000, range(6)


def recording(channels: int, seed: int, rows: int = ROWS) -> np.ndarray:
    rng, values = np.random.default_rng(seed), simulate("lorenz63", rows, 0.0, 0.0, seed)
    if channels > 3:
        values = values / values.std(axis=0) @ rng.normal(size=(3, channels))
    return rng.normal(values, 0.1 * values.std(axis=0))


def measured(values: np.ndarray) -> list[float]:
    started = time.process_time()
    result = palrnn.fit(values, dt=0.01, device="cpu", transpose=False)
    return [time.process_time() - started, result.states, *result.lyapunov[:3]]


def with_error(values: np.ndarray, digits: int) -> str:
    return f"{values.mean():.{digits}f} ± {values.std(ddof=1) / np.sqrt(len(values)):.{digits}f}"


def main() -> None:
    measured(recording(200, 0, 2_000))
    widths = 3, 20, 200
    found = np.array([[measured(recording(width, seed)) for width in widths] for seed in SEEDS])
    for width, own in zip(widths, found.swapaxes(0, 1), strict=True):
        cells = [with_error(own[:, 0] / found[:, 0, 0], 1), with_error(own[:, 1], 0)]
        cells += [with_error(own[:, n], digits) for n, digits in ((2, 3), (3, 3), (4, 2))]
        print(f"| {width} | {' | '.join(cells)} |")
    for width in (1_000, 10_000):
        values = recording(width, 0, 2_000)
        tracemalloc.start()
        measured(values)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{width} channels, 2,000 rows: peak memory {peak / values.nbytes:.1f} times the data"
        )


if __name__ == "__main__":
    main()
