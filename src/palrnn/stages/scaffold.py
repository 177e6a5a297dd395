"""Laying out the workflow in a new folder: `palrnn init`."""

import shutil
from pathlib import Path

from palrnn.support.errors import InputError
from palrnn.support.files import atomic_path

_PARTS = ("Snakefile", "workflow", "profiles", "config", "envs")
_PACKAGE = Path(__file__).parents[1]


def init_project(directory: str | Path) -> list[Path]:
    """Copy the workflow's files into `directory` and return them. No other file is touched."""
    # A wheel carries the files inside the package; an editable install finds them in the checkout.
    origin = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parents[1]
    if missing := [part for part in _PARTS if not (origin / part).exists()]:
        raise InputError(f"this install of palrnn lacks {', '.join(missing)}: install it again")
    sources = [p for part in _PARTS for p in (origin / part, *sorted((origin / part).rglob("*")))]
    copies = {Path(directory) / p.relative_to(origin): p for p in sources if p.is_file()}
    try:
        for target, source in copies.items():
            if target.exists() and target.read_bytes() != source.read_bytes():
                raise InputError(f"{target} exists and would be overwritten: choose a new folder")
        for target, source in copies.items():
            with atomic_path(target) as partial:
                shutil.copyfile(source, partial)
    except OSError as error:
        raise InputError(f"cannot lay out {directory}: {error.strerror or error}") from error
    return list(copies)
