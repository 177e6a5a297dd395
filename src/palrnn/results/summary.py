"""A result in words: lines and small tables, as text or as HTML."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple, Self

from palrnn.support.text import visible

_TIME_UNITS = {
    "ns": "nanosecond",
    "us": "microsecond",
    "ms": "millisecond",
    "s": "second",
    "min": "minute",
    "h": "hour",
    "d": "day",
    "yr": "year",
}


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


Block = str | Table


class Summary(str):
    """Text that shows itself without quotes, and as HTML in a notebook.

    It holds the `answer`, the `details` if it is `verbose`, and then the `warnings`.
    """

    answer: Sequence[Block]
    details: Sequence[Block]
    warnings: Sequence[str]
    verbose: bool

    def __new__(
        cls,
        answer: Iterable[Block],
        details: Iterable[Block] = (),
        warnings: Sequence[str] = (),
        verbose: bool = False,
    ) -> Self:
        # Copying and pickling pass the finished text.
        answer, details = [answer] if isinstance(answer, str) else list(answer), list(details)
        shown = [*answer, *details * verbose, *(f"warning: {text}" for text in warnings)]
        self = super().__new__(cls, as_text(shown))
        self.answer, self.details, self.warnings, self.verbose = answer, details, warnings, verbose
        return self

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        parts = [_as_html(self.answer)]
        parts += [f"<p><b>Warning:</b> {escape(text)}</p>" for text in self.warnings]
        if self.details:
            opening = "<details open>" if self.verbose else "<details>"
            parts += [opening, "<summary>Details</summary>", _as_html(self.details), "</details>"]
        return f"<div>{''.join(parts)}</div>"


def as_text(blocks: Iterable[Block]) -> str:
    lines = (line for b in blocks for line in ([b] if isinstance(b, str) else _aligned(b)))
    return visible("\n".join(lines))


def _aligned(table: Table) -> Iterator[str]:
    rows = [[_cell(value) for value in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(["", *map(str.ljust, row, widths)]).rstrip()


def _as_html(blocks: Iterable[Block]) -> str:
    def row(tag: str, values: Sequence[Any]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(_cell(value))}</{tag}>' for value in values)}</tr>"

    return "".join(
        f'<p style="margin: .2em 0">{escape(block)}</p>'
        if isinstance(block, str)
        else f"<table>{row('th', block.header)}{''.join(row('td', r) for r in block.rows)}</table>"
        for block in blocks
    )


def _cell(value: Any) -> str:
    if isinstance(value, float) or value is None:
        return number(value, digits=5)
    return visible(" ".join(str(value).split()))


def number(value: float | None, error: float | None = None, digits: int = 3) -> str:
    """Such as `0.906`, or with an error `0.906 ± 0.012`. A value that is unknown is a dash."""
    if value is None or math.isnan(value):
        return "-"
    text = f"{value:.0f}" if 10**digits <= abs(value) < 1e7 else f"{value:.{digits}g}"
    return f"{text} ± {number(error, digits=2)}" if error and math.isfinite(error) else text


def complex_number(value: complex) -> str:
    return f"{value.real:.4g}{value.imag:+.3g}i" if value.imag else f"{value.real:.4g}"


def interval(ends: tuple[float | None, float | None]) -> str:
    low, high = ends
    if low is None:
        return "not identified" if high is None else f"at most {number(high)}"
    return f"at least {number(low)}" if high is None else f"{number(low)} to {number(high)}"


def beside_floor(name: str, value: float, floor: float, error: float | None = None) -> str:
    """A distance says nothing without the floor that a true model would score."""
    return f"{name} {number(value, error)} (floor {number(floor)})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def first_few(items: Iterable[str], most: int = 6) -> str:
    texts = list(items)
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def rate_unit(unit: str, time_unit: str) -> str:
    """`per second` in place of `per unit time`, where the unit of time is known."""
    if unit == "per step" or not time_unit:
        return unit
    return f"per {_TIME_UNITS.get(time_unit, time_unit)}"


def standings(
    long_runs: str | None, forecasts: str | None, errors: Mapping[str, float]
) -> Iterator[str]:
    """The judge's two answers. `errors` begins with the best baseline."""
    if long_runs and forecasts:
        baseline, ratio = next(iter(errors.items()))
        words = {"better": "better than", "level": "about as good as", "worse": "worse than"}[
            forecasts
        ]
        error = f"{number(ratio, digits=2)} times the squared error"
        yield f"Long runs: {long_runs}. Forecasts: {words} {baseline}, with {error}."
    elif long_runs:
        yield f"Long runs: {long_runs}."
