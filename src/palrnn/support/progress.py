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
def progress(description: str, total: int, done: int = 0) -> Iterator[Advance]:
    """Yield a function to call with the amount of work just finished."""
    if not sys.stderr.isatty():
        yield _log_lines(description, total, done)
        return
    from rich.progress import Progress

    from palrnn.support.console import console

    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, completed=done)
        yield lambda amount: bar.advance(task, amount)


def _log_lines(description: str, total: int, done_before: int) -> Advance:
    started = last_line = time.monotonic()
    done = done_before

    def advance(amount: int) -> None:
        nonlocal done, last_line
        done += amount
        now = time.monotonic()
        if now - last_line >= _SECONDS_BETWEEN_LINES and done > done_before:
            last_line = now
            left = (now - started) * (total - done) / (done - done_before)
            logger.info("%s: %d of %d, about %.0f s left", description, done, total, left)

    return advance
