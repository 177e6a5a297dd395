"""Attempts on all cores, with results in their own order, so that the cores change nothing."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

Result = TypeVar("Result")
_MOST_THREADS = 8


class Abandoned(Exception):
    """Raised within an attempt whose result nobody waits for."""


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Batch systems and users state their share of a machine in this variable.
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return max(
        1, min(cores or 1, int(wanted) if wanted.isdigit() else _MOST_THREADS, _MOST_THREADS)
    )


@contextmanager
def in_order(attempts: Sequence[Callable[[Event], Result]]) -> Iterator[Iterator[Result]]:
    """Each attempt is given an event, which is set once its result is no longer wanted."""
    unwanted, cores = Event(), min(usable_cores(), len(attempts))
    with ThreadPoolExecutor(max(cores, 1)) as pool:
        try:
            yield (pool.map if cores > 1 else map)(lambda attempt: attempt(unwanted), attempts)
        finally:
            unwanted.set()
            pool.shutdown(cancel_futures=True)
