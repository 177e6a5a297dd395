"""Inputs that are text, such as a condition or a subject.

Each label becomes an input of its own, named `column=label`, which is 1 where the column has that
label and 0 elsewhere. Its unit marks it as one.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
from jaxtyping import Bool, Float

from palrnn.support.arrays import Array
from palrnn.support.errors import InputError

LABEL_UNIT = "label"
_SWITCH = {"true": "1", "false": "0"}
Setting = dict[str, float | str]
"""A value or a label for each of some inputs, by the name of its column."""


@dataclass(frozen=True)
class InputNames:
    names: Sequence[str]
    units: Sequence[str] = ()

    @cached_property
    def labels(self) -> dict[str, dict[str, int]]:
        """For each column of text, the place of each of its labels among the inputs."""
        found: dict[str, dict[str, int]] = {}
        for place, (name, unit) in enumerate(zip(self.names, self.units, strict=False)):
            column, sign, label = name.partition("=")
            if sign and unit == LABEL_UNIT:
                found.setdefault(column, {})[label] = place
        return found

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """The inputs that come from each column."""
        owners = {n: column for column, own in self.labels.items() for n in own.values()}
        found: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            found.setdefault(owners.get(place, name), []).append(place)
        return found

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.places)

    def values(self, given: Any) -> Float[Array, " input"]:
        """From a number or a label for each column: in a list, or as text with commas between."""
        if not self.names:
            raise InputError("the model was fitted without inputs, so it cannot take any")
        if isinstance(given, str) and len(self.places) > 1:
            (given,) = csv.reader([given], skipinitialspace=True)
        if len(given := np.atleast_1d(np.array(given, object))) != len(self.places):
            raise InputError(
                f"the inputs {', '.join(self.places)} need one value each. "
                'Put a label that has a comma in "quotes".'
            )
        values = np.zeros(len(self.names))
        for (column, places), value in zip(self.places.items(), given, strict=True):
            if column not in self.labels:
                values[places] = _number(column, value)
            elif (
                place := self.labels[column].get(normalize("NFC", str(value).strip()))
            ) is not None:
                values[place] = 1
            else:
                known = ", ".join(map(repr, self.labels[column]))
                raise InputError(f"the input {column!r} has the labels {known}, and not {value!r}")
        return values

    def setting(self, values: Float[Array, " input"], shown: Bool[Array, " input"]) -> Setting:
        """Undoes `values`, for the columns whose inputs are all `shown`."""
        return {
            column: list(self.labels[column])[values[places].argmax()]
            if column in self.labels
            else float(f"{values[places[0]]:.12g}")
            for column, places in self.places.items()
            if shown[places].all()
        }


def setting_words(setting: Setting) -> str:
    values = (value if isinstance(value, str) else f"{value:g}" for value in setting.values())
    return ", ".join(map("{} = {}".format, setting, values))


def _number(column: str, value: Any) -> float:
    try:
        number = float(
            value if isinstance(value, Real) else _SWITCH.get(str(value).lower(), str(value))
        )
    except ValueError:
        number = np.nan
    if not np.isfinite(number):
        raise InputError(f"the input {column!r} needs a number, and not {value!r}")
    return number
