"""Calling the library that reads a format: it may be missing, and the file may be damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from palrnn.support.errors import InputError


def optional(module: str, extra: str, path: Path) -> Any:
    """The library of one of the package's extras."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"reading {path} needs the extra {extra!r}: pip install 'palrnn[{extra}]'"
        ) from error


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Libraries raise all sorts on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"{path} is cut off, damaged or not {kind} ({detail})") from error
