"""From the config's `recordings`, with their patterns, to recordings with a name and files."""

import glob
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from palrnn.settings.validation import validated
from palrnn.study.sources import RecordingSettings
from palrnn.support.errors import InputError
from palrnn.support.hashing import value_hash

_PATTERN = re.compile(r"[*?\[]")
_LONGEST_NAME, _SUFFIX = 64, 6


def expand(entries: Sequence[RecordingSettings]) -> Iterator[RecordingSettings]:
    for entry in entries:
        if entry.each:
            files = _matches(entry.each)
            names = _names(files, entry.each, entry.name)
            found = {name: [file] for name, file in zip(names, files, strict=True)}
        else:
            files = [file for pattern in entry.files for file in _matches(pattern)]
            found = {entry.name or _names(files[:1], files[0], None)[0]: files}
        for name, own in found.items():
            values = entry.model_dump() | {"name": name, "files": own, "each": None}
            yield validated(RecordingSettings, values, f"recording {name}")


def _matches(pattern: str) -> list[str]:
    """A plain name stays as it is, since Snakemake says if that file is missing."""
    if Path(pattern).exists() or not _PATTERN.search(pattern):
        return [pattern]
    files = [file for file in glob.glob(pattern, recursive=True) if Path(file).is_file()]
    if not files:
        raise InputError(f"no file matches {pattern!r}. Paths are relative to the Snakefile.")
    return sorted(files, key=_with_numbers_in_order)


def _with_numbers_in_order(file: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file), file


def _names(files: list[str], pattern: str, prefix: str | None) -> list[str]:
    """From the part of each path that the pattern leaves open, so more files rename nothing.

    Where that is no name, or the same for two files, a hash of the path is added.
    """
    parts = Path(pattern).parts
    fixed = next((n for n, part in enumerate(parts) if _PATTERN.search(part)), len(parts) - 1)
    stems = ["_".join(Path(file).with_suffix("").parts[fixed:]) for file in files]
    texts = [f"{prefix}_{stem}" if prefix else stem for stem in stems]
    names = [re.sub(r"[^A-Za-z0-9_.-]+", "_", text).strip("_.-") for text in texts]
    counts = Counter(name.lower() for name in names)
    return [
        name
        if counts[name.lower()] == 1 and 0 < len(name) <= _LONGEST_NAME and text.isascii()
        else f"{name[: _LONGEST_NAME - _SUFFIX - 1]}-{value_hash(file)[:_SUFFIX]}".lstrip("-")
        for name, text, file in zip(names, texts, files, strict=True)
    ]
