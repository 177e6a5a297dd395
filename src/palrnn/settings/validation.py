"""Turning pydantic's complaints into messages that say what to change."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from palrnn.settings.base import Settings
from palrnn.support.errors import InputError

S = TypeVar("S", bound=Settings)


def validated(settings: type[S], values: Mapping[str, Any], source: str) -> S:
    """The settings, or an InputError with a line for each mistake in `source`."""
    try:
        return settings.model_validate(values)
    except ValidationError as failure:
        lines = [f"{source}: {_explain(settings, error)}" for error in failure.errors()]
        raise InputError("\n".join(lines)) from None


def section_of(settings: type[Settings], key: str) -> type[Settings] | None:
    """The settings nested under `key`, whether alone or in a list."""
    annotation = settings.model_fields[key].annotation
    for candidate in (annotation, *get_args(annotation)):
        if isinstance(candidate, type) and issubclass(candidate, Settings):
            return candidate
    return None


def _explain(settings: type[Settings], error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        return (
            f"unknown key '{key}'. The nearest valid key is '{_nearest(settings, error['loc'])}'."
        )
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}" if key else str(error["ctx"]["error"])
    if error["type"] == "missing":
        return f"'{key}' is missing"
    return f"'{key}' is {error['input']!r}. {error['msg']}."


def _nearest(root: type[Settings], location: tuple[str | int, ...]) -> str:
    *parents, typed = location
    section = root
    for parent in parents:
        if isinstance(parent, str):
            section = section_of(section, parent) or section
    keys = list(section.model_fields)
    # A key that is spelt right but resembles nothing here is probably in the wrong section.
    if not difflib.get_close_matches(str(typed), keys, cutoff=0.8):
        for path in _paths(root):
            if path[-1] == typed:
                return ".".join(path)
    nearest = difflib.get_close_matches(str(typed), keys, n=1, cutoff=0)[0]
    return ".".join([*map(str, parents), nearest])


def _paths(settings: type[Settings]) -> Iterator[tuple[str, ...]]:
    for key in settings.model_fields:
        yield (key,)
        if section := section_of(settings, key):
            yield from ((key, *path) for path in _paths(section))
