"""Lyapunov exponents in words and in rows, pooled or for each condition."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from palrnn.analysis.conditions import Condition
from palrnn.analysis.intervals import Interval
from palrnn.model.labels import setting_words
from palrnn.results.summary import Block, Table, first_few, interval, number

# More conditions than this would bury the answer. The details have all.
_MOST_CONDITIONS = 12


@dataclass(frozen=True)
class Exponents:
    """With `conditions`, the pooled `values` are true of none of them, and are never shown."""

    values: Sequence[float]
    unit: str
    errors: Sequence[float] = ()
    intervals: Sequence[Interval] | None = None
    conditions: Sequence[Condition] = ()

    def lines(self) -> Iterator[str]:
        for one in self.conditions[:_MOST_CONDITIONS]:
            yield f"At {_name(one)}: {one.dynamics}. {self._of(one)._line()}".strip()
            yield from difference_line(one, self.conditions[0])
        if (more := len(self.conditions) - _MOST_CONDITIONS) > 0:
            yield f"The details have {more:,} more conditions."
        if not self.conditions and (line := self._line()):
            yield line

    def table(self) -> Iterator[Block]:
        rows = [
            [name, number(row["value"], row["standard_error"], 4), _interval(row)]
            for name, row in self.rows().items()
        ]
        width = 3 if any(row[2] for row in rows) else 2
        if rows:
            header = ["exponent", self.unit, "95% interval"]
            yield Table(header[:width], [row[:width] for row in rows])

    def rows(self) -> dict[str, dict[str, Any]]:
        """By names such as `lambda_1`, or `lambda_1 at dose = 2`."""
        if self.conditions:
            return {
                f"{name} at {_name(one)}": row | {"dynamics": one.dynamics, **one.inputs}
                for one in self.conditions
                for name, row in self._of(one).rows().items()
            }
        rows = {}
        for n, value in enumerate(self.values):
            row = {"value": value, "standard_error": self.errors[n] if self.errors else math.nan}
            if self.intervals:
                low, high = self.intervals[n] if n < len(self.intervals) else (None, None)
                row["lower"] = -math.inf if low is None else low
                row["upper"] = math.inf if high is None else high
            rows[f"lambda_{n + 1}"] = {**row, "unit": self.unit}
        return rows

    def _of(self, one: Condition) -> "Exponents":
        return Exponents(one.lyapunov, self.unit, one.lyapunov_se, one.lyapunov_intervals)

    def _line(self) -> str:
        if not any(map(math.isfinite, self.values)):
            return ""
        texts = list(map(number, self.values))
        for n, ends in enumerate((self.intervals or ())[: len(texts)]):
            texts[n] += f" ({interval(ends)})"
        covered = ", with 95% intervals" if self.intervals else ""
        return f"Lyapunov exponents {self.unit}{covered}: {first_few(texts, 5)}."


def difference_line(one: Condition, first: Condition) -> Iterator[str]:
    """Doses are many, and speak for themselves unless there is an interval to give."""
    ends, has_labels = one.difference_interval, any(isinstance(v, str) for v in one.inputs.values())
    if one.difference is not None and (ends or has_labels):
        covered = f"95%: {interval(ends)}" if ends else "an ensemble would give an interval"
        yield f"  lambda_1 less that at {_name(first)}: {number(one.difference)} ({covered})."


def _name(condition: Condition) -> str:
    return setting_words(condition.inputs)


def _interval(row: dict[str, Any]) -> str:
    if "lower" not in row:
        return ""
    low, high = (row[end] if math.isfinite(row[end]) else None for end in ("lower", "upper"))
    return interval((low, high))
