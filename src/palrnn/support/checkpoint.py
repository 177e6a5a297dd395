"""State of a long loop, saved often enough that a kill costs seconds."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from palrnn.support.arrays import AnyArray
from palrnn.support.errors import InputError
from palrnn.support.files import read_arrays, write_arrays
from palrnn.support.migrations import revision_names
from palrnn.support.revisions import revision

logger = logging.getLogger(__name__)
SECONDS_BETWEEN_SAVES = 5.0

State = Mapping[str, Any]


@dataclass(frozen=True)
class Checkpoint:
    """One loop's file, and what it held when it was opened. Without a path nothing is kept."""

    path: Path | None = None
    saved: dict[str, AnyArray] | None = None

    @contextmanager
    def keeping(self) -> Iterator[Callable[[State], None]]:
        """Yield a function to call with each consistent state, whose arrays must not change later.

        The latest is written every few seconds, and on Ctrl-C.
        """
        path, saved_at = self.path, time.monotonic()
        latest: State | None = None

        def offer(state: State) -> None:
            nonlocal latest, saved_at
            latest = state
            if path is not None and time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
                write_arrays(path, state)
                saved_at = time.monotonic()

        try:
            yield offer
        except KeyboardInterrupt:
            if path is not None and latest is not None:
                write_arrays(path, latest)
            raise


@dataclass(frozen=True)
class Checkpoints:
    """A folder of checkpoints. They stay until the owner has stored the result and calls `clear`.

    Files written before the time `not_before` are ignored.
    """

    folder: Path | None = None
    not_before: float = 0.0
    opened: list[Path] = field(default_factory=list)

    def open(self, kind: str, stem: Callable[[str], str]) -> Checkpoint:
        """`stem` names a file by a revision's name and by all else that the loop depends on."""
        if (folder := self.folder) is None:
            return Checkpoint()
        *outdated, current = (
            [folder / f"{stem(name)}.npz" for name in revision_names(kind, number + 1)]
            for number in range(revision(kind).number)
        )
        for path in (path for paths in outdated for path in paths if path.exists()):
            logger.warning("The checkpoint %s is kept but unused: %s", path, revision(kind).reason)
        path = next(filter(self.is_usable, current), current[0])
        self.opened.append(path)
        if not self.is_usable(path):
            return Checkpoint(path)
        try:
            saved = read_arrays(path)
        except InputError as error:
            logger.warning("Starting afresh, since the checkpoint is unreadable: %s", error)
            return Checkpoint(path)
        logger.info("Resuming from the checkpoint %s", path)
        return Checkpoint(path, saved)

    def is_usable(self, path: Path) -> bool:
        return path.exists() and path.stat().st_mtime >= self.not_before

    def clear(self) -> None:
        while self.opened:
            self.opened.pop().unlink(missing_ok=True)


NO_CHECKPOINTS = Checkpoints()
