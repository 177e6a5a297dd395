"""A table as a Series: its channels and inputs, split into trials and put on a grid of times."""

import logging
import re
from dataclasses import replace

import numpy as np

from palrnn.data.names import distinct, units_of
from palrnn.data.series import Origin, Series, check_channel_count, check_complete, find_columns
from palrnn.io.arrays import FEWEST_STEPS, check_orientation, marked_missing
from palrnn.io.cells import is_missing, plain, to_numbers
from palrnn.io.clock import clock_times, find_clocks
from palrnn.io.dates import months_in_one_column
from palrnn.io.grid import on_time_grid
from palrnn.io.labels import holds_text, indicators, through_skipped_steps
from palrnn.io.rate import with_stated_step
from palrnn.io.table import TEXT, Table
from palrnn.io.trials import dividing, trial_columns, trial_names, trial_rows
from palrnn.model.labels import LABEL_UNIT
from palrnn.settings.reading import ReadSettings
from palrnn.support.arrays import ByTime, RowNumbers
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)


def table_series(table: Table, settings: ReadSettings) -> Series:
    source = table.source
    if not len(table.rows) or not table.names:
        raise InputError(f"{source} holds no values")
    if not (settings.columns or settings.inputs or settings.time_column):
        table = months_in_one_column(table)
    if settings.transpose is None:
        named = 2 * sum(bool(re.search(r"[^\W\d]", name)) for name in table.names) > len(
            table.names
        )
        check_orientation(table.values.T, source, named)
    names = distinct(table.names)
    inputs = find_columns(settings.inputs, names, source)
    chosen = find_columns(settings.columns, names, source)
    unused = {*inputs, *chosen, *np.flatnonzero(table.blank.all(axis=1))}
    free = [n for n in range(len(table.names)) if n not in unused]
    labels = trial_columns(table, free, settings)
    free = [n for n in free if n not in labels]
    # A row of empty cells is a missing step, unless real rows have a time or a trial.
    empty = np.asarray(table.blank.all(axis=0))
    filled = table.only(~empty) if free and empty.any() else table
    clocks = find_clocks(filled, free, settings)
    if clocks.ranks or labels:
        table = filled
    elif empty.any() and not (inputs or table.holds_ramps):
        message = "%s: %d rows of empty cells count as missing steps, the first at row %d"
        logger.warning(message, source, empty.sum(), table.rows[empty][0])
    channels = chosen or _channels(table, [n for n in free if n not in clocks.ranks], inputs)
    if not (channels := [n for n in channels if n not in inputs]):
        raise InputError(f"{source} has no column left to be a channel. Pass --columns.")
    check_channel_count(len(channels), source)
    labels += dividing(table, labels, [n for n in inputs if holds_text(table, n)])
    groups = trial_rows(table, labels)
    series = _series(table, channels, groups, settings, are_inputs=table.holds_ramps)
    series = replace(series, trial_labels=trial_names(table, labels, groups))
    if inputs:
        series = replace(series, inputs=_series(table, inputs, groups, settings, are_inputs=True))
    if clocks.ranks:
        shown = ", ".join(map(table.label, list(clocks.ranks)[:12]))
        logger.info("%s: read as the time or row number, not as a channel: %s", source, shown)
        timed = settings.time_column != "none"
        if timed and (found := clock_times(table, clocks, table.values[channels[:100]].T)):
            series = on_time_grid(series, [found[0][rows] for rows in groups], *found[1:])
    if series.inputs:
        series = replace(series, inputs=(filled_in := through_skipped_steps(series.inputs)))
        check_complete(filled_in, list(map(table.label, inputs)))
    return with_stated_step(series, table.step) if table.step else series


def _channels(table: Table, free: list[int], inputs: list[int]) -> list[int]:
    """The columns that are left, bar those with words and nothing that starts like a number."""
    for n in np.flatnonzero(table.blank.all(axis=1))[:12].tolist():
        if table.names[n] and n not in inputs:
            logger.warning("%s: column %s is empty: skipped", table.source, table.label(n))
    remarks = [
        n
        for n in free
        if table.columns[n].dtype == TEXT
        and np.isnan(table.values[n]).all()
        and (_is_margin(table, n) or not any(re.match(r"\W*\d", cell) for cell in table.columns[n]))
        and not all(map(is_missing, table.columns[n]))
        and not (table.holds_ramps and table.columns[n][0].lower() in ("true", "false"))
    ]
    for n in remarks[:12]:
        message = (
            "%s: column %s holds text: skipped. If it labels trials, pass it as --trial-column."
        )
        logger.warning(message, table.source, table.label(n))
    lone = [
        n
        for n in free
        if len(table.rows) >= FEWEST_STEPS and table.blank[n, 1:].all() and n not in remarks
    ]
    for n in lone[:12]:
        message = "%s: column %s has only one value: skipped. If it is the time step, pass --dt."
        logger.warning(message, table.source, table.label(n))
    return sorted(set(free) - {*remarks, *lone})


def _is_margin(table: Table, column: int) -> bool:
    return not table.names[column] and table.blank[column].mean() > 0.9


def _series(
    table: Table,
    columns: list[int],
    groups: list[RowNumbers],
    settings: ReadSettings,
    are_inputs: bool,
) -> Series:
    if len(set(columns)) < len(columns):
        raise InputError(f"{table.source}: a column is chosen twice")
    entries = []
    for n in columns:
        if are_inputs and holds_text(table, n):
            entries += [(n, name, LABEL_UNIT, own) for name, own in indicators(table, n).items()]
        else:
            unit = table.units[n] if table.units else ""
            entries.append((n, table.names[n], unit, _numbers(table, n, settings, are_inputs)))
    places, names, units, numbers = map(list, zip(*entries, strict=True))
    if any(names):
        names = [name or f"column {n + 1}" for name, n in zip(names, places, strict=True)]
    values = np.array(numbers).T
    return Series(
        trials=tuple(np.ascontiguousarray(values[rows]) for rows in groups),
        channels=tuple(distinct(names, table.source)) if any(names) else (),
        origins=tuple(Origin(table.source, table.rows[rows]) for rows in groups),
        units=units_of(names, units),
    )


def _numbers(table: Table, column: int, settings: ReadSettings, is_input: bool) -> ByTime:
    cells, values = table.columns[column], table.values[column].copy()
    for row in np.flatnonzero(np.isnan(values) & ~table.blank[column]).tolist():
        cell = plain(str(cells[row]))
        if is_input and cell.lower() in ("true", "false"):
            values[row] = cell.lower() == "true"
        elif not (is_missing(cell.lstrip("+")) or cell in settings.missing):
            remedy = "Correct it, declare it with --missing, or choose other --columns."
            remedy = (
                "An input holds numbers at every step, or else only labels." if is_input else remedy
            )
            raise table.refuse(row, column, f"is not a finite number. {remedy}")
    values[np.isin(values, to_numbers(settings.missing, table.decimal))] = np.nan
    values[marked_missing(values, settings)] = np.nan
    return values
