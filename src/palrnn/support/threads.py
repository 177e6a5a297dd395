"""Attempts on all cores, with results in their own order, so that the cores change nothing."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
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
def in_order(
    attempts: Iterable[Callable[[Event], Result]], at_once: bool = False
) -> Iterator[Iterator[Result]]:
    """The first attempt runs alone, since it mostly suffices. Later ones run ahead on idle cores.

    With `at_once` all are wanted, and so none waits for another. Each is given an event, which is
    set once its result is no longer wanted.
    """
    waiting, unwanted, cores = iter(attempts), Event(), usable_cores()

    def results(pool: ThreadPoolExecutor) -> Iterator[Result]:
        if at_once and cores > 1:
            yield from pool.map(lambda attempt: attempt(unwanted), waiting)
        for attempt in islice(waiting, 1 if cores > 1 else None):
            yield attempt(unwanted)
        running: deque[Future[Result]] = deque()
        while True:
            ahead = islice(waiting, cores - len(running))
            running.extend(pool.submit(attempt, unwanted) for attempt in ahead)
            if not running:
                return
            yield running.popleft().result()

    with ThreadPoolExecutor(cores) as pool:
        try:
            yield results(pool)
        finally:
            unwanted.set()
            pool.shutdown(cancel_futures=at_once)
