"""The files of rows that jobs leave for later jobs."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def read_rows(files: Sequence[str]) -> list[dict[str, Any]]:
    """What earlier jobs left: rows for `tables`, a list of `models`, and their `computations`."""
    paths = [files] if isinstance(files, str) else files
    return [json.loads(Path(path).read_bytes()) for path in paths]


def rows_of(table: str, outputs: Sequence[Mapping[str, Any]]) -> list[Row]:
    return [row for output in outputs for row in output["tables"].get(table, [])]
