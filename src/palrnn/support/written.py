"""A record of the files that palrnn wrote, so that a command can be sure of what it replaces.

No look at a file can tell a generated series from a recording, and a mark inside it would get in
the way of other programs. So each file's kind and checksum are kept in the user's cache folder.
A file without a matching entry is taken to be the user's own.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from palrnn.support.files import write_text


def record_written(path: str | os.PathLike[str], kind: str) -> None:
    # Without the entry, the next command only asks for --force.
    with suppress(OSError):
        write_text(_entry(path), _description(path, kind))


def was_written(path: str | os.PathLike[str], kind: str) -> bool:
    """Whether palrnn wrote this file here as this `kind`, and nothing has changed it since."""
    try:
        return _entry(path).read_bytes() == _description(path, kind).encode()
    except OSError:
        return False


def _entry(path: str | os.PathLike[str]) -> Path:
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    cache = Path(os.environ.get("PALRNN_CACHE_DIR") or Path(home_cache, "palrnn"))
    return cache / "written" / hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()


def _description(path: str | os.PathLike[str], kind: str) -> str:
    with open(path, "rb") as stream:
        return f"{kind} {hashlib.file_digest(stream, 'sha256').hexdigest()}"
