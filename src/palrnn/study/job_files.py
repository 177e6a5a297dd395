"""A job's log, and the rows that it leaves for later jobs."""

import json
import logging
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from palrnn.support.errors import InputError

Row = dict[str, Any]


def read_rows(files: Sequence[str]) -> list[dict[str, Any]]:
    """What earlier jobs left: rows for `tables`, a list of `models`, and their `computations`."""
    paths = [files] if isinstance(files, str) else files
    return [json.loads(Path(path).read_bytes()) for path in paths]


def rows_of(table: str, outputs: Sequence[Mapping[str, Any]]) -> list[Row]:
    return [row for output in outputs for row in output["tables"].get(table, [])]


@contextmanager
def logged(snakemake: Any) -> Iterator[None]:
    """Send all output to the rule's log, and end on bad input with its message alone."""
    with open(snakemake.log[0], "w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("palrnn").setLevel(logging.INFO)
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
