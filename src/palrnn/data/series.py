"""A recording in its own units, and where each row of it came from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import TYPE_CHECKING, Self

import numpy as np
from jaxtyping import Shaped

from palrnn.data.names import SECONDS, plain_name, split_unit, with_unit
from palrnn.settings.base import MAX_CHANNELS
from palrnn.settings.reading import MAX_VALUES
from palrnn.support.arrays import Array, RowNumbers, Values
from palrnn.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
Times = Shaped[Array, " time"]
"""Numbers or dates."""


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
        times: An array for each trial with the time of each row: numbers in `time_unit`, or
            dates. It is empty if the source has no clock.
        time_name: What the source calls its clock, or `""`.
        trial_labels: What the source calls each trial. It is empty if the source has no labels.
        has_substeps: Whether rows at uneven times were put on a finer grid, with NaN between them.

    Times and labels that do not fit the trials are dropped, as when `dataclasses.replace` puts
    in other rows.
    """

    trials: tuple[Values, ...]
    channels: tuple[str, ...] = ()
    dt: float | None = None
    origins: tuple[Origin, ...] = ()
    units: tuple[str, ...] = ()
    time_unit: str = ""
    inputs: "Series | None" = None
    times: tuple[Times, ...] = ()
    time_name: str = ""
    trial_labels: tuple[str, ...] = ()
    has_substeps: bool = False

    def __post_init__(self) -> None:
        if len(self.times) and list(map(len, self.times)) != list(map(len, self.trials)):
            object.__setattr__(self, "times", ())
        if self.trial_labels and len(self.trial_labels) != len(self.trials):
            object.__setattr__(self, "trial_labels", ())

    def __repr__(self) -> str:
        inputs = f", inputs=[{listed(self.inputs.labels)}]" if self.inputs else ""
        return (
            f"Series(trials={len(self.trials)}, steps={self.steps}, "
            f"channels=[{listed(self.labels)}], dt={self.dt}{inputs})"
        )

    def _repr_html_(self) -> str:
        dt = f", dt = {self.dt:g} {self.time_unit}".rstrip() if self.dt else ""
        title = f"Series: {len(self.trials)} trial(s), {self.steps:,} steps{dt}"
        table = self.to_frame().to_html(max_rows=6, max_cols=12)
        return f"<p>{escape(title)}</p>{table}"

    def times_of(self, trial: int) -> Times:
        """The time of each row: from the source's clock, or else counted from 0."""
        if self.times:
            return self.times[trial]
        rows = np.arange(len(self.trials[trial]))
        return rows * self.dt if self.dt else rows

    def times_after(self, steps: int) -> Times:
        """The times of the `steps` rows that would follow the last trial."""
        times, ahead = self.times_of(-1), np.arange(1, steps + 1)
        if times.dtype.kind == "M":
            if len(times) < 2 and self.dt and self.time_unit in SECONDS:
                return times[-1] + (1e6 * SECONDS[self.time_unit] * self.dt * ahead).astype(
                    "m8[us]"
                )
            return _dates_after(times, steps)
        if self.times and not self.dt and len(times) > 1:
            return times[-1] + ahead * np.median(np.diff(times))
        return times[-1] + ahead * (self.dt or 1)

    def to_frame(self) -> "pd.DataFrame":
        """The channels and then the inputs, indexed by time, and by trial if there are several."""
        import pandas as pd  # Importing pandas is slow.

        values, names = np.concatenate(self.trials), list(self.labels)
        if self.inputs:
            values = np.hstack([values, np.concatenate(self.inputs.trials)])
            names += self.inputs.channels or [f"u{n + 1}" for n in range(self.inputs.n_channels)]
        numbers = range(len(self.trials))
        name = self.time_name or ("time" if self.times or self.dt else "step")
        index = pd.Index(np.concatenate([self.times_of(n) for n in numbers]), name=name)
        if len(numbers) > 1:
            labels = self.trial_labels or [n + 1 for n in numbers]
            trial = np.repeat(labels, list(map(len, self.trials)))
            index = pd.MultiIndex.from_arrays([trial, index], names=["trial", name])
        return pd.DataFrame(values, index=index, columns=names)

    def with_dt(self, dt: float, unit: str = "") -> Self:
        """With another time step. Dates stay, but numbers that contradict the step do not."""
        dated = self.times and self.times[0].dtype.kind == "M"
        if dated or (self.dt and math.isclose(dt, self.dt, rel_tol=0.02)):
            return replace(self, dt=dt, time_unit=unit)
        return replace(self, dt=dt, time_unit=unit, times=(), time_name="")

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

    def trial(self, number: int) -> Self:
        """One trial as a Series of its own."""
        own = slice(number, number + 1 or None)
        return replace(
            self,
            trials=self.trials[own],
            origins=self.origins[own],
            inputs=self.inputs.trial(number) if self.inputs else None,
            times=self.times[own],
            trial_labels=self.trial_labels[own],
        )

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


def month_grid(dates: Times) -> "tuple[Times, pd.DateOffset] | None":
    """The month of each date, and the offset of one month, if dates keep a day of the month."""
    import pandas as pd

    index, months = pd.DatetimeIndex(dates), dates.astype("M8[M]").astype(np.int64)
    if len(dates) < 2 or not (np.diff(months) > 0).all():
        return None
    offsets = pd.offsets
    for offset in (offsets.MonthEnd(), offsets.BMonthEnd(), offsets.BMonthBegin()):
        if all(map(offset.is_on_offset, index)):
            return months, offset
    # The middle of a month is not always the same day.
    same_day = index.day.max() - index.day.min() <= 3
    return (months, pd.DateOffset(months=1)) if same_day else None


def _dates_after(dates: Times, steps: int) -> Times:
    import pandas as pd

    if len(dates) < 2:
        raise InputError("the last trial has one date, which does not say when the next rows are")
    last = pd.Timestamp(dates[-1])
    if grid := month_grid(dates):
        stride = int(np.median(np.diff(grid[0])))
        later = [last + n * stride * grid[1] for n in range(1, steps + 1)]
        return pd.DatetimeIndex(later).to_numpy()
    gaps = pd.Series(np.diff(dates))
    days = dates.astype("M8[D]")
    skips_weekends = np.is_busday(days).all() and gaps.max() > pd.Timedelta(days=2)
    if skips_weekends and gaps.median() == pd.Timedelta(days=1):
        return pd.bdate_range(last, periods=steps + 1, normalize=False)[1:].to_numpy()
    step = gaps.median()
    # A coarse or unsteady clock has no usual step. An hour of summer time is no such jitter.
    if (gaps == step).mean() < 0.9 and step < pd.Timedelta(hours=23):
        step = gaps.mean()
    return pd.date_range(last, periods=steps + 1, freq=step)[1:].to_numpy()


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


def check_unpacked_size(size: int, source: str, limit: int = 8 * MAX_VALUES + 2**20) -> None:
    if size > limit:
        raise InputError(f"{source} unpacks to {size:,} bytes, and the limit is {limit:,}")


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
