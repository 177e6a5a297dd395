"""Progress on stderr: a bar with the time left on a terminal, a log line now and then elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)
_SECONDS_BETWEEN_LINES = 10.0

Advance = Callable[[int], None]


@contextmanager
def progress(
    description: str, total: int, done: int = 0, *, may_end_early: bool = False
) -> Iterator[Advance]:
    """Yield a function to call with the amount of work just finished.

    Work that `may_end_early` gets no estimate of the time left, which would be far too long.
    """
    if not sys.stderr.isatty():
        yield _log_lines(description, total, done, may_end_early)
        return
    from rich.progress import Progress

    from palrnn.support.console import console

    columns = Progress.get_default_columns()[: -1 if may_end_early else None]
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, completed=done)
        yield lambda amount: bar.advance(task, amount)


def _log_lines(description: str, total: int, done_before: int, may_end_early: bool) -> Advance:
    started = last_line = time.monotonic()
    done = done_before

    def advance(amount: int) -> None:
        nonlocal done, last_line
        done += amount
        now = time.monotonic()
        if now - last_line >= _SECONDS_BETWEEN_LINES and done > done_before:
            last_line = now
            left = (now - started) * (total - done) / (done - done_before)
            estimate = "" if may_end_early else f", about {left:.0f} s left"
            logger.info("%s: %d of %d%s", description, done, total, estimate)

    return advance
