"""Keeping --out from replacing a file that the user cannot have meant."""

import re
import zipfile
from pathlib import Path
from typing import Any

from palrnn.api.inputs import writable
from palrnn.cli.series_files import DESCRIPTIONS, SEPARATORS
from palrnn.support.errors import InputError

# An array or a column that only this kind of file has.
_MARKS = {"upper": "forecast", "sd": "smoothed series"}


def checked_out(command: str, kind: str, given: dict[str, Any], force: bool) -> Path:
    """A command may replace a file of the `kind` that it writes, but never one of its inputs.

    Only `finetune` may replace its model, since it writes a model where it read one.
    """
    out = writable(given["out"])
    inputs = {
        "data": given.get("data") or [],
        "inputs": [
            Path(name)
            for key in ("inputs", "past_inputs", "future_inputs")
            for text in given.get(key) or ()
            for name in (text, *text.split(","))
        ],
        "model": [given["model"]] if "model" in given and command != "finetune" else [],
        "state dict": [given["state_dict"]] if "state_dict" in given else [],
    }
    for role, paths in inputs.items():
        if any(path.resolve() == out.resolve() for path in paths):
            raise InputError(f"--out {out} would overwrite the {role}")
    if not force and out.exists() and out.stat().st_size and _kind_of(out) != kind:
        raise InputError(
            f"--out {out} exists and is not a {kind}. Choose another name, or pass --force."
        )
    return out


def _kind_of(path: Path) -> str | None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = {Path(name).stem for name in archive.namelist()}
        if "format_version" in names:
            return "model"
        if "byteorder" in names:
            return "state dict"
        if names - {*DESCRIPTIONS, "states"} == {"data"}:
            return "series"
        return next((kind for mark, kind in _MARKS.items() if {"mean", mark} <= names), None)
    with path.open("rb") as stream:
        first_line = stream.readline(2**20).strip().lower()
    if first_line.startswith(b"\x93numpy"):
        return "forecast" if re.search(rb"\(3, \d+, \d+\)", first_line) else "series"
    if first_line.startswith((b"<!doctype html", b"<html")):
        return "page"
    if first_line.startswith((b"\x89png", b"%pdf")) or path.suffix.lower() == ".svg":
        return "figure"
    if path.suffix.lower() in SEPARATORS:
        endings = {end.decode() for end in re.findall(rb"_([a-z]+)\b", first_line)}
        return next((kind for mark, kind in _MARKS.items() if {"mean", mark} <= endings), "series")
    return None
