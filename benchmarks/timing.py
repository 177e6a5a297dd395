"""What the CPU benchmarks share. Import it first: it pins the process to one core."""

import os
import time
from collections.abc import Callable

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of several runs, after one that compiles and warms the caches."""
    work()
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def product_rate(dtype: str) -> float:
    """FLOP a second of BLAS on 512 × 512 matrices."""
    import numpy as np

    matrix = np.random.default_rng(0).random((512, 512)).astype(dtype)
    return 2 * 512**3 / best_seconds(lambda: matrix @ matrix, repeats=30)
