"""Several recordings as the trials of one."""

import math
from collections.abc import Sequence
from dataclasses import replace

from palrnn.data.labels import with_all_labels
from palrnn.data.names import SECONDS, distinct
from palrnn.data.series import Series, Times, check_value_count
from palrnn.support.errors import InputError


def join(parts: Sequence[Series]) -> Series:
    if len(parts) == 1:
        return parts[0]
    parts = with_all_labels(parts)
    first = next((part for part in parts if part.channels), parts[0])
    check_value_count(sum(part.steps * part.n_channels for part in parts), "the data")
    owner = first.origins[0].source if first.origins else "the first trial"
    parts = [part.matching(first.channels, first.n_channels, owner) for part in parts]
    time_unit = next((part.time_unit for part in parts if part.time_unit), "")
    steps = [dt for part in parts if (dt := step_in(part, time_unit))]
    if steps and not math.isclose(min(steps), max(steps), rel_tol=0.02):
        raise InputError(
            f"the trials have different time steps, from {min(steps):g} to {max(steps):g}. "
            "Resample them to one, or ignore their times with --time-column none."
        )
    inputs = [part.inputs for part in parts if part.inputs]
    if 0 < len(inputs) < len(parts):
        bare = next(part for part in parts if not part.inputs)
        raise InputError(f"{bare.source} has no inputs, but other trials have")
    labels = [label for part in parts for label in part.trial_labels]
    times = _times(parts, time_unit)
    located = all(part.origins for part in parts)
    return Series(
        trials=tuple(trial for part in parts for trial in part.trials),
        channels=first.channels,
        dt=steps[0] if steps else None,
        origins=tuple(origin for part in parts for origin in part.origins) if located else (),
        units=_units(parts, first.labels),
        time_unit=time_unit,
        inputs=join(inputs) if inputs else None,
        times=times,
        time_name=parts[0].time_name if times else "",
        trial_labels=tuple(distinct(labels)),
    )


def labelled(series: Series, name: str) -> Series:
    """With `name` as the label of its trial, or before the labels of its trials."""
    own = series.trial_labels or range(1, len(series.trials) + 1)
    labels = [name] if len(own) == 1 else [f"{name}: {label}" for label in own]
    return replace(series, trial_labels=tuple(labels))


def _times(parts: Sequence[Series], unit: str) -> tuple[Times, ...]:
    """The clocks in one unit, if all are dates or all are numbers."""
    kinds = {part.times_of(0).dtype.kind for part in parts}
    if not any(part.times for part in parts) or kinds not in ({"M"}, {"f"}):
        return ()
    times = []
    for part in parts:
        own = [part.times_of(n) for n in range(len(part.trials))]
        if kinds == {"f"} and part.time_unit in SECONDS and unit in SECONDS:
            own = [one * (SECONDS[part.time_unit] / SECONDS[unit]) for one in own]
        times += own
    return tuple(times)


def step_in(series: Series, unit: str) -> float | None:
    """The time step in another unit. One whose unit is not known is taken as it is."""
    if series.dt and series.time_unit in SECONDS and unit in SECONDS:
        return series.dt * (SECONDS[series.time_unit] / SECONDS[unit])
    return series.dt


def _units(parts: Sequence[Series], labels: Sequence[str]) -> tuple[str, ...]:
    units = [""] * len(labels)
    for part in parts:
        for n, unit in enumerate(part.units):
            units[n] = units[n] or unit
            if unit and len({u.replace("µ", "u").replace("μ", "u") for u in (unit, units[n])}) > 1:
                raise InputError(
                    f"{part.source} has {labels[n]!r} in {unit!r}, but an earlier trial has it in "
                    f"{units[n]!r}. Convert them to one unit."
                )
    return tuple(units) if any(units) else ()
