"""A sampling rate or interval that a file states, in its title lines or beside its arrays."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from palrnn.recordings.cells import to_numbers

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86_400}
_SPELLINGS = {
    "ns": r"ns|nanos(?:econds?)?",
    "us": r"[uµμ]s(?:ec)?|micros(?:econds?)?",
    "ms": r"ms(?:ecs?)?|millis(?:econds?)?",
    "s": r"s|secs?|seconds?",
    "min": r"mins?|minutes?",
    "h": r"h|hrs?|hours?",
    "d": r"d|days?",
    "week": r"weeks?",
    "yr": r"yrs?|years?",
}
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


def time_unit(text: str) -> str:
    """The usual symbol for a unit of time, or "" if `text` is none."""
    return next((unit for unit, forms in _SPELLINGS.items() if re.fullmatch(forms, text, re.I)), "")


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
