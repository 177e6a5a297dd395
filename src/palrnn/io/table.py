"""A table whose columns are not yet told apart as channels, inputs, times and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Shaped

from palrnn.io.cells import is_missing, is_time, to_numbers
from palrnn.io.grid import in_days_if_daily, in_seconds
from palrnn.io.rate import Step
from palrnn.support.arrays import Array, ByTime, RowNumbers, TimeMask
from palrnn.support.errors import InputError

TEXT = np.dtypes.StringDType()
Column = Shaped[Array, " time"]


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of numbers, dates or TEXT. A column without a name has the name "".

    `step` is what the file states about its sampling. In a table that `holds_ramps`, as one of
    inputs may, a column that rises evenly is the time only if its name says so.
    """

    source: str
    names: Sequence[str]
    columns: Sequence[Column]
    rows: RowNumbers
    decimal: str = "."
    units: Sequence[str] = ()
    step: Step | None = None
    holds_ramps: bool = False

    @cached_property
    def values(self) -> Float[Array, "column time"]:
        """All cells as numbers, with NaN for what is missing or no number."""
        values = np.empty((len(self.columns), len(self.rows)))
        for row, cells in zip(values, self.columns, strict=True):
            row[:] = self._numbers(cells)
        return values

    @cached_property
    def blank(self) -> Bool[Array, "column time"]:
        return np.array([c == "" if c.dtype == TEXT else np.isnan(c) for c in self.columns])

    def _numbers(self, cells: Column) -> ByTime:
        if cells.dtype.kind in "mM":
            return in_days_if_daily(in_seconds(cells))[0]
        return to_numbers(cells.tolist(), self.decimal) if cells.dtype == TEXT else cells

    def holds_dates(self, column: int) -> bool:
        cells = self.columns[column]
        if cells.dtype != TEXT or not np.isnan(self.values[column, :50]).any():
            return cells.dtype.kind in "mM"
        present = [cell for cell in cells[:50] if not is_missing(cell)]
        return 2 * sum(map(is_time, present)) > len(present)

    def label(self, column: int) -> str:
        return repr(self.names[column]) if self.names[column] else str(column + 1)

    def refuse(self, row: int, column: int, problem: str) -> InputError:
        place = f"{self.source}, row {self.rows[row]}, column {self.label(column)}"
        cell = "" if self.blank[column, row] else str(self.columns[column][row])
        return InputError(f"{place}: {cell[:60]!r} {problem}")

    def only(self, kept: TimeMask) -> Self:
        return replace(self, columns=[cells[kept] for cells in self.columns], rows=self.rows[kept])
