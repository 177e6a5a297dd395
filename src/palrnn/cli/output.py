"""What a command prints: its answer in words, or one object of strict JSON."""

import json
import logging
import math
import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from palrnn.results.summary import Summary, as_text

if TYPE_CHECKING:
    from palrnn.data.series import Series
    from palrnn.io.write import Arrays

logger = logging.getLogger(__name__)
# A forecast's default horizon is printed whole.
_ROWS_PRINTED = 200


class Output(NamedTuple):
    """`record` is for --json. `written` says which file the command wrote."""

    record: Mapping[str, Any]
    summary: Summary
    written: str = ""

    def show(self, as_json: bool, verbose: bool) -> None:
        """The answer goes to stdout, and after it the warnings go to stderr."""
        if as_json:
            print_json(self.record)
        else:
            details = self.summary.details if verbose else ()
            print(as_text([*self.summary.answer, *details, *filter(None, [self.written])]))
        sys.stdout.flush()
        for text in self.summary.warnings:
            logger.warning("%s", text)


def print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(_plain(record), allow_nan=False))


def attributes(result: Any, *left_out: str) -> dict[str, Any]:
    return {f.name: getattr(result, f.name) for f in fields(result) if f.name not in left_out}


def clock_of(series: "Series") -> dict[str, Any]:
    """The keys of a record that say when its rows are, and of which trials."""
    from palrnn.io.write import time_column, time_texts

    times: Any = time_column(series)
    if times is not None and times.dtype.kind == "M":
        times = time_texts(times)
    return {"time": times, "time_unit": series.time_unit, "trial_labels": series.trial_labels}


def series_summary(summary: Summary, layout: "Series", arrays: "Arrays", whole: bool) -> Summary:
    """The answer, followed by the table that is printed in place of a file."""
    from palrnn.results.frames import preview

    if whole:
        table = list(preview(layout, arrays, layout.steps, layout.n_channels))
    elif len(table := list(preview(layout, arrays, _ROWS_PRINTED))) > 1:
        table.append("--out writes all of it, and --verbose prints it.")
    return Summary([*summary.answer, *table], (), summary.warnings)


def _plain(value: Any) -> Any:
    """Only what JSON has: NaN and infinity become None, and a complex number a pair."""
    if is_dataclass(value):
        value = attributes(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, complex):
        value = [value.real, value.imag]
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
