"""A sampling rate or interval that a file states, in its title lines or beside its arrays."""

import logging
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from palrnn.data.names import SECONDS, time_unit
from palrnn.data.series import Series
from palrnn.io.cells import to_numbers

logger = logging.getLogger(__name__)
_RATE = (
    r"(?:sampl(?:e|ing)|frame|scan|acquisition|data)[ _-]?(?:rate|freq(?:uency)?)|f_?s|s_?rate"
    r"|sfreq|fsample|fps|samples per second|^rate(?=.*hz)"
)
_INTERVAL = (
    r"dt|delta[ _]?[tx]|[xt]?[ _]?increment|tinc|time[ _]?step|^interval"
    r"|(?:sampl(?:e|ing)|time)[ _-]?(?:interval|period)"
)
_NUMBER = r"\.?\d(?:\d|[.,]\d| (?=\d{3}\b))*(?:e[+-]?\d+)?"
_STATEMENT = re.compile(
    rf"(?<![a-z])(?:(?P<rate>{_RATE})|{_INTERVAL})(?:[ _(\[]+(?P<before>[a-zµμ]+)[)\]]?)?[\s:=]+"
    rf"(?P<number>{_NUMBER})(?![\d:])\.? ?(?P<after>[a-zµμ]*)",
    re.IGNORECASE | re.MULTILINE,
)


class Step(NamedTuple):
    dt: float
    unit: str = ""


def step_in_text(text: str, decimal: str = ".") -> Step | None:
    """From words such as "Sample rate = 250 Hz" or "dt (ms): 4"."""
    for found in _STATEMENT.finditer(text):
        value = float(to_numbers([found["number"]], decimal)[0])
        before, after = (found["before"] or "").lower(), found["after"].lower()
        if not 0 < value < np.inf:
            continue
        if not found["rate"]:
            return Step(value, time_unit(before) or time_unit(after))
        # mHz or MHz, and a rate given as an interval, are left to --dt.
        if "mhz" not in (before, after) and not time_unit(after):
            return Step(1 / value / (1000 if {"khz", "ks", "ksps"} & {before, after} else 1), "s")
    return None


def step_in_fields(fields: Mapping[str, Any]) -> Step | None:
    """From variables or attributes such as `dt`, `fs` and `sampling_rate`."""
    for name in sorted(fields, key=lambda name: name != "dt"):
        value = np.asarray(fields[name])
        item = value.item() if value.size == 1 else ""
        statement = f"{name} = {item.decode(errors='replace') if isinstance(item, bytes) else item}"
        if _STATEMENT.match(statement) and (step := step_in_text(statement)):
            stated = np.ravel(fields.get("time_unit", "")).astype(str)
            return Step(step.dt, step.unit or "".join(stated[:1]))
    return None


def with_stated_step(series: Series, step: Step) -> Series:
    """With the step that the file states, which also gives a unit to a clock that has none."""
    if series.dt is None:
        return replace(series, dt=step.dt, time_unit=step.unit)
    stated = f"{step.dt:g} {step.unit}".strip()
    # What one unit of the clock may be, in the stated step's unit.
    scales = [1.0]
    if step.unit in SECONDS:
        units = [series.time_unit] if series.time_unit in SECONDS else [step.unit, "s", "ms", "us"]
        scales = [SECONDS[unit] / SECONDS[step.unit] for unit in units]
    scale = next((s for s in scales if math.isclose(series.dt * s, step.dt, rel_tol=0.1)), None)
    if scale is None and series.dt == 1 and not series.time_unit:
        logger.warning("%s: the clock counts rows, so dt is the stated %s", series.source, stated)
        scale = step.dt
    elif scale is None or not math.isclose(series.dt * scale, step.dt, rel_tol=0.02):
        logger.warning(
            "%s states a step of %s, but its clock gives %s. The clock is used: to use the stated "
            "step, pass --time-column none.",
            *(series.source, stated, f"{series.dt:g} {series.time_unit}".strip()),
        )
    if scale is None or series.time_unit:
        return series
    # The stated step is free of the rounding in the clock.
    dt = step.dt if math.isclose(series.dt * scale, step.dt, rel_tol=1e-3) else series.dt * scale
    times = tuple(own * scale for own in series.times)
    return replace(series, dt=dt, time_unit=step.unit, times=times)
