"""Tables as CSV files, with exactly their declared columns."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from palrnn.support.files import write_text
from palrnn.tables import TABLES

_COUNTS = ("tau", "seed", "step", "horizon", "index", "window", "windows", "rank", "seeds")


def as_table(name: str, rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=list(TABLES[name].columns))
    # One failed run would otherwise turn a column of whole numbers into floats.
    return frame.astype({column: "Int64" for column in _COUNTS if column in frame})


def write_table(path: Path, frame: pd.DataFrame) -> None:
    columns = list(TABLES[path.stem].columns)
    write_text(path, frame[columns].to_csv(index=False, float_format="%.8g", lineterminator="\n"))


def read_tables(paths: Sequence[str | Path]) -> dict[str, pd.DataFrame]:
    """Names stay text, even for a recording called `NA` or `2024`."""
    return {
        path.stem: pd.read_csv(path, dtype={"dataset": str}, keep_default_na=False, na_values=[""])
        for path in map(Path, paths)
    }
