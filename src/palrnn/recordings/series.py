"""A recording in its own units, and where each row of it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from palrnn.recordings.names import plain_name, split_unit, with_unit
from palrnn.settings.base import MAX_CHANNELS
from palrnn.settings.reading import MAX_VALUES
from palrnn.support.arrays import RowNumbers, Values
from palrnn.support.errors import InputError


class UnknownColumn(InputError):
    """A column was asked for that the source does not have."""


@dataclass(frozen=True, eq=False)
class Origin:
    """The source of a trial. `rows` has each step's row in it, counted from 1."""

    source: str
    rows: RowNumbers | None = None

    def locate(self, step: int) -> str:
        if self.rows is None:
            return f"{self.source}, row {step + 1} (index {step})"
        return f"{self.source}, row {self.rows[step]}"


@dataclass(frozen=True, eq=False)
class Series:
    """A recording in its own units, as `read` returns it.

    Attributes:
        trials: An array of shape (steps, channels) for each trial, with NaN for a missing value.
        channels: The channels' names. It is empty if the source names none.
        dt: The time between rows, or None if the source gives none.
        origins: The file and rows that each trial came from, for messages.
        units: Each channel's unit, or `""` if it has none. It is empty if the source gives none.
        time_unit: The unit of `dt`, such as `s`, or `""` if the source gives none.
        inputs: The known inputs, as a Series with the same trials and steps, or None.
    """

    trials: tuple[Values, ...]
    channels: tuple[str, ...] = ()
    dt: float | None = None
    origins: tuple[Origin, ...] = ()
    units: tuple[str, ...] = ()
    time_unit: str = ""
    inputs: "Series | None" = None

    def __repr__(self) -> str:
        inputs = f", inputs=[{listed(self.inputs.labels)}]" if self.inputs else ""
        return (
            f"Series(trials={len(self.trials)}, steps={self.steps}, "
            f"channels=[{listed(self.labels)}], dt={self.dt}{inputs})"
        )

    @property
    def steps(self) -> int:
        return sum(len(trial) for trial in self.trials)

    @property
    def n_channels(self) -> int:
        return self.trials[0].shape[1]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.channels or default_labels(self.n_channels)

    def locate(self, trial: int, step: int) -> str:
        origin = self.origins[trial] if self.origins else Origin(f"trial {trial + 1}")
        return origin.locate(step)

    def select(self, columns: Sequence[int]) -> Self:
        trials = tuple(trial[:, list(columns)] for trial in self.trials)
        channels = tuple(self.channels[column] for column in columns) if self.channels else ()
        units = tuple(self.units[column] for column in columns) if self.units else ()
        return replace(self, trials=trials, channels=channels, units=units)

    def matching(self, channels: Sequence[str], count: int, owner: str) -> Self:
        """The channels that `owner` has: by name if both sides have names, else by position."""
        if channels and self.channels:
            found = _positions(channels, self.channels, self.units)
            if absent := [name for name, n in zip(channels, found, strict=True) if n is None]:
                raise InputError(
                    f"{self.source} lacks the channels {listed(absent)} of {owner}: it has "
                    f"{listed(self.channels)}. Rename the columns to match."
                )
            return self.select([n for n in found if n is not None])
        if self.n_channels != count:
            raise InputError(
                f"{self.source} has {self.n_channels} channels, but {owner} has {count}. "
                "Choose the channels with --columns."
            )
        return self

    @property
    def source(self) -> str:
        return self.origins[0].source if self.origins else "the series"


def default_labels(count: int) -> tuple[str, ...]:
    return tuple(f"x{number}" for number in range(1, count + 1))


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(map(repr, names[:most])) + (", …" if len(names) > most else "")


def _positions(
    wanted: Sequence[str], names: Sequence[str], units: Sequence[str] = ()
) -> list[int | None]:
    """Where each wanted name is. Case, spacing and a unit count only if they tell names apart."""
    exact = {name: n for n, name in reversed(list(enumerate(names)))}
    loose: dict[str, int | None] = {}
    for n, name in enumerate(names):
        spellings = (name, split_unit(name)[0], with_unit(name, units[n] if units else ""))
        for spelling in set(map(plain_name, spellings)):
            loose[spelling] = None if spelling in loose else n
    if len(set(map(plain_name, wanted))) < len(wanted):
        loose = {}
    return [exact.get(name, loose.get(plain_name(name))) for name in wanted]


def find_columns(wanted: Sequence[str] | None, names: Sequence[str], source: str) -> list[int]:
    """The positions of columns given by name, or by number from 1."""
    if not wanted:
        return []
    found = []
    for name, position in zip(wanted, _positions(wanted, names), strict=True):
        if position is None and name.isdecimal() and 1 <= int(name) <= len(names):
            position = int(name) - 1
        if position is None:
            known = f": {listed(names)}" if any(names) else ", without names"
            raise UnknownColumn(
                f"{source} has no column {name!r}. It has {len(names)} columns{known}"
            )
        found.append(position)
    return found


def find_column(wanted: str, names: Sequence[str], source: str) -> int:
    return find_columns([wanted], names, source)[0]


def check_value_count(count: int, source: str) -> None:
    if count > MAX_VALUES:
        raise InputError(f"{source} holds {count:,} values, and the limit is {MAX_VALUES:,}")


def check_channel_count(count: int, source: str) -> None:
    if count > MAX_CHANNELS:
        raise InputError(
            f"{source} has {count:,} channels, and the limit is {MAX_CHANNELS:,}. "
            "Choose some with --columns, or reduce them first (by PCA, say)."
        )


def check_finite(series: Series) -> None:
    for number, trial in enumerate(series.trials):
        for step, channel in np.argwhere(np.isinf(trial))[:1]:
            column = repr(series.channels[channel]) if series.channels else channel + 1
            raise InputError(
                f"{series.locate(number, step)}, column {column}: the value is infinite. "
                "Mark a missing value with NaN or an empty cell."
            )


def check_complete(inputs: Series, columns: Sequence[str] = ()) -> None:
    """Inputs need a value at every step. `columns` has the source's numbers of unnamed ones."""
    for number, trial in enumerate(inputs.trials):
        for step, n in np.argwhere(~np.isfinite(trial))[:1]:
            unnamed = columns[n] if columns else n + 1
            column = repr(inputs.channels[n]) if inputs.channels else unnamed
            place = inputs.locate(number, step)
            skipped = step and place == inputs.locate(number, step - 1)
            problem = "is unknown at the skipped steps after this row" if skipped else "is missing"
            if np.isinf(trial[step, n]):
                problem = "is infinite"
            raise InputError(
                f"{place}, column {column}: the input {problem}. "
                "An input needs a value at every step, so fill it in."
            )
