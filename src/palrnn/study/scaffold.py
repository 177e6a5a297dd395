"""Laying out the workflow in a new folder: `palrnn init`."""

import os
import shutil
from itertools import count
from pathlib import Path

from palrnn.support.errors import InputError
from palrnn.support.files import atomic_path, write_text

_PARTS = ("Snakefile", "workflow", "profiles", "config", "envs")
_USERS_OWN = ("config/*.yaml", "profiles/*/*")
_PACKAGE = Path(__file__).parents[1]


def init_project(directory: str | Path, upgrade: bool = False) -> list[Path]:
    """Copy the workflow's files into `directory` and return them. No other file is touched.

    An `upgrade` keeps the configs and profiles that are there, and any file that it replaces as
    NAME.old, or NAME.old2 and so on if that exists.
    """
    # A wheel carries the files inside the package; an editable install finds them in the checkout.
    origin = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parents[1]
    if missing := [part for part in _PARTS if not (origin / part).exists()]:
        raise InputError(f"this install of palrnn lacks {', '.join(missing)}: install it again")
    sources = [p for part in _PARTS for p in (origin / part, *sorted((origin / part).rglob("*")))]
    copies = {
        Path(directory) / p.relative_to(origin): p
        for p in sources
        if p.is_file() and p.suffix != ".pyc"
    }
    try:
        changed = [t for t, s in copies.items() if t.exists() and t.read_bytes() != s.read_bytes()]
        if changed and not upgrade:
            raise InputError(
                f"{changed[0]} exists and would be overwritten: choose a new folder, or --upgrade"
            )
        for target in changed:
            if any(map(target.match, _USERS_OWN)):
                del copies[target]
            else:
                shutil.copyfile(target, _unused_backup(target))
        if upgrade and (profile := Path(directory, "profiles/default/config.yaml")).exists():
            # Earlier releases' profile turned off Snakemake's lock, in favour of their own.
            write_text(profile, profile.read_text("utf-8").replace("\nnolock: true", ""))
        for target, source in copies.items():
            with atomic_path(target) as partial:
                shutil.copyfile(source, partial)
    except OSError as error:
        raise InputError(f"cannot lay out {directory}: {error.strerror or error}") from error
    return list(copies)


def _unused_backup(path: Path) -> str:
    names = (f"{path}.old{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
