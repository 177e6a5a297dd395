"""State of a long loop, saved often enough that a kill costs seconds."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from palrnn.support.arrays import Array
from palrnn.support.errors import InputError
from palrnn.support.files import read_arrays, write_arrays

logger = logging.getLogger(__name__)
SECONDS_BETWEEN_SAVES = 5.0

State = Mapping[str, Any]


class Checkpoint:
    """A file in `folder` named by `key`, the hash of all that the loop depends on.

    Without a folder nothing is kept. The file goes when the loop has finished.
    """

    def __init__(self, folder: Path | None, key: str) -> None:
        self._path = None if folder is None else folder / f"{key}.npz"

    def load(self) -> dict[str, Array] | None:
        if self._path is None or not self._path.exists():
            return None
        try:
            state = read_arrays(self._path)
        except InputError as error:
            logger.warning("Starting afresh, since the checkpoint is unreadable: %s", error)
            return None
        logger.info("Resuming from the checkpoint %s", self._path)
        return state

    @contextmanager
    def keeping(self) -> Iterator[Callable[[State], None]]:
        """Yield a function to call with each consistent state, whose arrays must not change later.

        The latest is written every few seconds, and on Ctrl-C.
        """
        path, saved_at = self._path, time.monotonic()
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
        if path is not None:
            path.unlink(missing_ok=True)
