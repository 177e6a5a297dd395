"""Names of channels, the units that they may carry, as in "x (mV)", and units of time."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

logger = logging.getLogger(__name__)
_SYMBOL = (
    r"[pnµμumcdhkMG]?(?:s|m|g|V|A|Hz|Pa|N|J|W|T|K|M|S|[lL]|mol|bar|Ω|[oO]hm|rad|Nm|Wh|mHg)"
    r"|[°º] ?[CF]?|%|‰|h|d|C|a\.?u\.?|dB\w*|G|pp[mbt]|[br]pm|px|psi|mph|kts?|ft|in|"
    r"(?i:(?:milli|micro)?(?:volt|sec|second|amp|ampere|met(?:er|re))s?|deg(?:rees?)?[ _]?[CFKT]?"
    r"|(?:min|minute|hr|hour|day|yr|year|count|unit|pixel|sample)s?|celsius|kelvin|percent|[um]v"
    r"|full scale|dF/F0?)"
)
_FACTOR = rf"(?:{_SYMBOL})(?:\^?-?\d|[²³])?"
_UNIT = re.compile(rf"(?:1/)?{_FACTOR}(?:[/*· ]{_FACTOR}){{0,3}}")
_BRACKETED = re.compile(r"(.*\S)[ _]?[(\[]([^()\[\]]+)[)\]]", re.DOTALL)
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


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text))


def split_unit(name: str) -> tuple[str, str]:
    """The name without a unit in brackets at its end, and that unit."""
    found = _BRACKETED.fullmatch(name)
    return (found[1], found[2]) if found and is_unit(found[2]) else (name, "")


def with_unit(name: str, unit: str) -> str:
    """The name followed by its unit in brackets, unless it shows the unit already."""
    shown = not unit or f"({unit})" in name or f"[{unit}]" in name
    return name if shown else f"{name} ({unit})"


def plain_name(name: str) -> str:
    """What is left of a name when case and spacing do not count."""
    return " ".join(name.casefold().lstrip("'").split())


def natural_order(name: str) -> list[str | int]:
    """A key that sorts trial2 before trial10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name))]


def units_of(names: Sequence[str], units: Sequence[str] = ()) -> tuple[str, ...]:
    """The given units, or else those in the names. Empty if there are none."""
    pairs = zip(names, units or [""] * len(names), strict=True)
    found = tuple(unit or split_unit(name)[1] for name, unit in pairs)
    return found if any(found) else ()


def distinct(names: Sequence[str], source: str = "") -> list[str]:
    """A name that comes again gets a number: x, x_2, x_3. With a `source`, a warning says so."""
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        while name and seen[name] > 1 and f"{name}_{seen[name]}" in taken:
            seen[name] += 1
        result.append(f"{name}_{seen[name]}" if name and seen[name] > 1 else name)
    if source and (changed := [new for new in result if new not in taken]):
        logger.warning("%s: names that come again are numbered, as in %r", source, changed[0])
    return result


def time_unit(text: str) -> str:
    """The usual symbol for a unit of time, or "" if `text` is none."""
    return next((unit for unit, forms in _SPELLINGS.items() if re.fullmatch(forms, text, re.I)), "")
