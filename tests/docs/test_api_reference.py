"""docs/api.md shows all that is public, and the docstrings behind it leave nothing out."""

import inspect
import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args, get_type_hints

import griffe
import pytest

import palrnn
from palrnn.data.series import Origin
from palrnn.results.curvature import Curvature
from palrnn.settings.data import ReadSettings

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
SHOWN = {name: resolve_name(name) for name in re.findall(r"^::: (\S+)", PAGE, re.MULTILINE)}
METHODS = re.search(r"members: \[(.*)\]", PAGE)[1].split(", ")
FUNCTIONS = [*SHOWN.values(), *(getattr(palrnn.Model, name) for name in METHODS)]


def described(thing, kind):
    sections = griffe.Docstring(inspect.getdoc(thing) or "").parse("google", warnings=False)
    entries = [entry for section in sections if section.kind == kind for entry in section.value]
    return {entry.name.lstrip("*") for entry in entries if entry.description}


def dataclasses_in(hint):
    return {hint} if is_dataclass(hint) else set().union(*map(dataclasses_in, get_args(hint)))


def test_every_public_name_and_result_class_is_shown():
    assert {f"palrnn.{name}" for name in palrnn.__all__} <= set(SHOWN)
    hints = []
    for thing in SHOWN.values():
        if is_dataclass(thing):
            hints += get_type_hints(thing).values()
        elif inspect.isfunction(thing):
            hints.append(thing.__annotations__["return"])
    results = {Curvature}.union(*map(dataclasses_in, hints))  # Its annotation is only a name.
    assert results - set(SHOWN.values()) == {Origin}


@pytest.mark.parametrize("function", list(filter(inspect.isfunction, FUNCTIONS)))
def test_every_parameter_is_described(function):
    parameters = set(inspect.signature(function).parameters) - {"self"}
    assert described(function, "parameters") == parameters


@pytest.mark.parametrize("result", list(filter(is_dataclass, SHOWN.values())))
def test_every_attribute_is_described(result):
    own = [kind for kind in result.__mro__ if kind in SHOWN.values()]
    found = set().union(*(described(kind, "attributes") for kind in own))
    assert found == {field.name for field in fields(result)}


def test_every_reading_option_is_described():
    assert described(palrnn.read, "other parameters") == set(ReadSettings.model_fields)
