"""The parts of a sensor beside white noise, and which of them a user forces or forbids."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Self

from pydantic import Field

from palrnn.settings.base import Settings
from palrnn.support.errors import InputError

Period = Annotated[float, Field(ge=2, allow_inf_nan=False)]
MOST_HUMS = 4
_KINDS = ("colour", "drift", "hum")
_WORDS = (
    "colour, drift, hum=PERIOD, root, log, counts, no-colour, no-drift, no-hum, no-transform, "
    "no-counts or white"
)
_POWERS = {"root": 0.5, "log": 0.0, "no-transform": 1.0}


class SensorParts(Settings):
    colour: bool = Field(False, description="Whether some of the noise is coloured.")
    drift: bool = Field(False, description="Whether the baseline drifts.")
    hum: tuple[Period, ...] = Field((), description="The periods of hum or seasons, in rows.")

    def __bool__(self) -> bool:
        return bool(self.colour or self.drift or self.hum)

    def __len__(self) -> int:
        return self.colour + self.drift + len(self.hum)

    def __or__(self, other: Self) -> Self:
        hum = tuple(dict.fromkeys(self.hum + other.hum))[:MOST_HUMS]
        flags = {"colour": self.colour or other.colour, "drift": self.drift or other.drift}
        return type(self)(**flags, hum=hum)

    def without(self, *kinds: str) -> Self:
        return type(self)(**{name: value for name, value in self if name not in kinds})


NO_PARTS = SensorParts()


@dataclass(frozen=True)
class SensorChoice:
    """The data decide on any part that is neither `forced` nor `forbidden`.

    They also choose the channels' transform, unless it has a `power`, and whether whole numbers are
    `counts`.
    """

    forced: SensorParts = field(default_factory=SensorParts)
    forbidden: tuple[str, ...] = ()
    power: float | None = None
    counts: bool | None = None

    @property
    def changes_channels(self) -> bool:
        """Whether it forces something that teacher forcing and delays cannot have."""
        return bool(self.counts) or self.power not in (None, 1)

    @classmethod
    def parse(cls, text: str | None, dt: float | None = None) -> Self:
        """From words such as `drift,no-colour,hum=0.02`. A period is in the units of `dt`."""
        if not isinstance(text, str | None):
            raise InputError(f"sensor must be text, such as 'drift,no-hum', not {text!r}")
        forced, forbidden = SensorParts(), list[str]()
        words = (text or "").lower().replace("color", "colour").replace(" ", "").split(",")
        if len(powers := {_POWERS[word] for word in words if word in _POWERS}) > 1:
            raise InputError(f"sensor takes only one of {', '.join(_POWERS)}")
        for word in words:
            if word in ("colour", "drift"):
                forced |= SensorParts.model_validate({word: True})
            elif word.startswith("hum="):
                if len(forced.hum) == MOST_HUMS:
                    raise InputError(f"sensor takes at most {MOST_HUMS} periods of hum")
                forced |= SensorParts(hum=(_period(word.removeprefix("hum="), dt),))
            elif word.startswith("no-") and word[3:] in _KINDS:
                forbidden.append(word[3:])
            elif word not in ("", "auto", "white", "counts", "no-counts", *_POWERS):
                raise InputError(f"sensor takes {_WORDS}, and not {word!r}")
        if both := [kind for kind in forbidden if getattr(forced, kind)]:
            raise InputError(f"sensor cannot both force and forbid {both[0]}")
        if {"counts", "no-counts"} <= set(words):
            raise InputError("sensor cannot both force and forbid counts")
        if "white" in words:
            return cls(forced, _KINDS, min(powers, default=1.0), "counts" in words)
        counts = True if "counts" in words else False if "no-counts" in words else None
        return cls(forced, tuple(forbidden), min(powers, default=None), counts)


WHITE = SensorChoice(forbidden=_KINDS, power=1.0, counts=False)


def _period(text: str, dt: float | None) -> float:
    try:
        rows = float(text) / (dt or 1)
    except ValueError:
        rows = math.nan
    if not 2 <= rows < math.inf:
        raise InputError(
            f"hum needs a period of at least two rows. In the units of the time step that is "
            f"{2 * (dt or 1):g}, and not {text!r}"
        )
    return rows
