"""Results as DataFrames, and those as tables to read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from palrnn.data.series import Series
from palrnn.io.write import Arrays, clock_name, column_names, time_texts
from palrnn.results.summary import Block, Table, counted, first_few

if TYPE_CHECKING:
    import pandas as pd

_SCORE_COLUMNS = ("value", "standard_error", "floor", "lower", "upper", "unit")


def score_frame(rows: Mapping[str, Mapping[str, Any]]) -> "pd.DataFrame":
    """A row for each score, with those of the usual columns that any of them has."""
    import pandas as pd

    frame = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="score"))
    usual = [name for name in _SCORE_COLUMNS if name in frame and frame[name].notna().any()]
    return frame[[*usual, *(name for name in frame if name not in _SCORE_COLUMNS)]]


def series_frame(layout: Series, arrays: Arrays, others: Arrays | None = None) -> "pd.DataFrame":
    """The columns of a written table, indexed by the times and trials of `layout`."""
    others = others or {}
    values = np.hstack([*arrays.values(), *others.values()])
    trials = np.split(values, np.cumsum(list(map(len, layout.trials)))[:-1])
    names = tuple(column_names(layout, arrays, others))
    frame = replace(layout, trials=tuple(trials), channels=names, units=(), inputs=None).to_frame()
    frame.index = frame.index.set_names([*frame.index.names[:-1], clock_name(layout)])
    return frame


def preview(
    layout: Series, arrays: Arrays, most_rows: int = 20, most_channels: int = 6
) -> Iterator[Block]:
    """The arrays of each channel side by side. Of too many rows, only the first and last few."""
    shown = min(layout.n_channels, most_channels)
    frame = series_frame(layout.select(range(shown)), {k: v[:, :shown] for k, v in arrays.items()})
    frame = frame.iloc[:, np.arange(frame.shape[1]).reshape(-1, shown).T.ravel()]
    is_cut = len(frame) > most_rows
    if is_cut:
        frame = frame.iloc[np.r_[:5, -5:0]]
    index = [
        time_texts(frame.index.get_level_values(n).to_numpy()) for n in range(frame.index.nlevels)
    ]
    rows = [[*labels, *row] for *labels, row in zip(*index, frame.to_numpy().tolist(), strict=True)]
    if is_cut:
        rows.insert(5, ["..."] * len(rows[0]))
    yield Table([*frame.index.names, *frame.columns], rows)
    if is_cut or shown < layout.n_channels:
        yield f"This is a part of {extent(layout)}."


def extent(layout: Series) -> str:
    """Such as "600 rows of x, y in 3 trials"."""
    trials = f" in {len(layout.trials):,} trials" if len(layout.trials) > 1 else ""
    return f"{counted(layout.steps, 'row')} of {first_few(layout.labels)}{trials}"


def span(layout: Series) -> str:
    """Such as ", from 2 to 3.5 s", if the one trial of `layout` has times."""
    if not layout.times:
        return ""
    first, last = time_texts(layout.times[0][[0, -1]])
    unit = "" if layout.times[0].dtype.kind == "M" else layout.time_unit
    return f", from {first} to {last} {unit}".rstrip()
