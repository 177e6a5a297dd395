"""Inputs that stand apart from the recording: in files of their own, or in memory."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.data.labels import for_model
from palrnn.data.series import Origin, Series, UnknownColumn, check_complete, listed
from palrnn.io.arrays import Part, as_series
from palrnn.io.formats import SUFFIXES, is_path, open_source
from palrnn.io.join import join, step_in
from palrnn.io.table import Table
from palrnn.model.model import Model
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_DETECT_ALL = ReadSettings()


def read_inputs(source: Any, model: Model) -> Series:
    """A model's inputs from a file or an object, as the channels of a Series.

    They are found by name if the model and the source both have names, and else by position.
    """
    if isinstance(source, Series) and source.inputs:
        source = source.inputs
    names = model.input_names.columns if model.metadata.inputs else ()
    try:
        parts = open_source(source, "the inputs", ReadSettings(columns=names or None))
    except UnknownColumn:
        parts = open_source(source, "the inputs", _DETECT_ALL)
    count = len(names) or model.n_inputs
    series = join([_as_inputs(part, _DETECT_ALL, names, count) for part in parts])
    if not (names and series.channels) and series.n_channels != model.n_inputs:
        raise InputError(
            f"{series.source} has {series.n_channels} columns of inputs, but the model takes "
            f"{model.n_inputs}{f': {listed(model.metadata.inputs)}' if names else ''}"
        )
    check_complete(series := for_model(series, model))
    return series


def _as_inputs(
    part: Part,
    settings: ReadSettings,
    names: Sequence[str] = (),
    count: int | None = None,
    dt: float | None = None,
) -> Series:
    """A first column that rises is the time only if it is one too many, or has the data's `dt`."""
    if isinstance(part, Series):
        return part
    table: Table = part
    if len(table.names) == 1:
        if (gaps := np.diff(table.rows)).size and gaps.min() < gaps.max():
            row = table.rows[(gaps > gaps.min()).argmax()] + 1
            raise InputError(
                f"{table.source}, row {row}, column {table.label(0)}: the input is missing"
            )
        names = names if any(table.names) else ()
        settings = settings.model_copy(
            update={"columns": ("1",) if not names else settings.columns}
        )
    if names and any(table.names) and not settings.columns:
        settings = settings.model_copy(update={"columns": tuple(names)})
    first = np.diff(table.values[0, :100]) if table.names else np.empty(0)
    has_dt = dt and first.size and math.isclose(np.median(first), dt, rel_tol=1e-3)
    timed = not any(table.names[:1]) and (has_dt or len(table.names) - 1 == count)
    return as_series(
        replace(
            table, holds_ramps=True, names=_timed(table.names, bool(timed and (first > 0).all()))
        ),
        settings,
    )


def _timed(names: Sequence[str], timed: bool) -> Sequence[str]:
    return ["time", *names[1:]] if timed and len(names) > 1 else names


def input_files(entries: Sequence[str] | None) -> list[str]:
    """The entries if they name files, or nothing if they name columns."""
    files = [
        entry
        for entry in entries or ()
        if (suffix := Path(entry).suffix.lower()) in SUFFIXES or (suffix and Path(entry).is_file())
    ]
    if files and len(files) < len(entries or ()):
        raise InputError(f"--inputs takes columns or files, not both: {listed(entries or ())}")
    return files


def with_inputs(parts: list[Series], given: Any, settings: ReadSettings) -> list[Series]:
    """The parts of a recording with `given`: one for all, for each part or for each trial."""
    trials = sum(len(part.trials) for part in parts)
    items = list(given) if isinstance(given, list | tuple) else [given]
    if len(items) not in (len(parts), trials) and all(
        isinstance(i, Real | list | tuple) for i in items
    ):
        items = [given]  # Rows of numbers.
    if len(items) == 1:
        parts = [join(parts)]
    elif len(items) != len(parts):
        if len(items) != trials:
            raise InputError(
                f"there are {len(items)} sets of inputs for {trials} trials. "
                "Give one for each data file, or one for each trial."
            )
        parts = [part.trial(n) for part in parts for n in range(len(part.trials))]
    labels = [
        "the inputs" if len(items) == 1 else f"the inputs of trial {n + 1}"
        for n in range(len(items))
    ]
    return [
        replace(part, inputs=_fitted(_read(item, label, part, settings), part))
        for part, item, label in zip(parts, items, labels, strict=True)
    ]


def _read(item: Any, label: str, data: Series, settings: ReadSettings) -> Series:
    if isinstance(item, Real | np.bool_):
        trials = tuple(np.full((len(trial), 1), float(item)) for trial in data.trials)
        return Series(trials, origins=(Origin(label),) * len(trials))
    # How the data's numbers are spelled carries over, but their layout does not.
    spelling = ReadSettings(**{k: getattr(settings, k) for k in ("decimal", "encoding", "missing")})
    found = []
    for part in open_source(item, label, spelling):
        roles = {key: getattr(settings, key) for key in ("time_column", "trial_column")}
        roles = {k: v for k, v in roles.items() if v == "none" or v in getattr(part, "names", ())}
        found.append(_as_inputs(part, spelling.model_copy(update=roles), dt=data.dt))
    inputs = join(found)
    check_complete(inputs)
    if is_path(item):
        logger.info("%s: read as inputs: %s", item, listed(inputs.labels))
    dt = step_in(inputs, data.time_unit)
    if dt and data.dt and not math.isclose(dt, data.dt, rel_tol=0.02):
        logger.warning("%s has dt = %g, but %s has %g", inputs.source, dt, data.source, data.dt)
    return replace(inputs, dt=None, times=())


def _fitted(inputs: Series, data: Series) -> Series:
    """Inputs with the trials of the data: as they are, cut up, or a row for each trial."""
    lengths, given = [len(trial) for trial in data.trials], [len(trial) for trial in inputs.trials]
    if given == [len(lengths)] and len(lengths) > 1:
        rows = inputs.trials[0]
        trials = [np.tile(row, (steps, 1)) for row, steps in zip(rows, lengths, strict=True)]
    elif given in (lengths, [sum(lengths)]):
        if _order(data, len(given) == 1) != _order(inputs, len(given) == 1):
            raise InputError(
                f"the rows of {data.source} are not in the order of time, so those of "
                f"{inputs.source} cannot be matched to them. Put the inputs in the same table."
            )
        if given == lengths:
            return inputs
        trials = np.split(inputs.trials[0], np.cumsum(lengths)[:-1])
    else:
        raise InputError(
            f"{inputs.source} has {_steps(given)} of inputs, but {data.source} has "
            f"{_steps(lengths)}. Inputs need a row for every step of every trial."
        )
    return replace(inputs, trials=tuple(trials), origins=inputs.origins[:1] * len(trials))


def _order(series: Series, across_trials: bool) -> bool:
    """Whether the steps are in the order of the source's rows."""
    rows = [origin.rows for origin in series.origins if origin.rows is not None]
    if rows and across_trials and len({origin.source for origin in series.origins}) == 1:
        rows = [np.concatenate(rows)]
    return all((np.diff(numbers) >= 0).all() for numbers in rows)


def _steps(lengths: list[int]) -> str:
    shown = ", ".join(f"{length:,}" for length in lengths[:6]) + ", …" * (len(lengths) > 6)
    return f"{shown} steps" if len(lengths) == 1 else f"{len(lengths)} trials of {shown} steps"
