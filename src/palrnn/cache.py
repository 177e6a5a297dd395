"""The result cache, which lets a run that stopped go on.

A result is filed under a hash of its revision, settings, device, data, model and seed.
"""

import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.model.file import load_model, save_model
from palrnn.model.model import Model
from palrnn.settings.base import Settings
from palrnn.support.checkpoint import NO_CHECKPOINTS, Checkpoints
from palrnn.support.errors import InputError
from palrnn.support.files import write_text
from palrnn.support.hashing import value_hash
from palrnn.support.migrations import cached_revision_names, revision_names, settings_key
from palrnn.support.provenance import versions
from palrnn.support.revisions import revision

logger = logging.getLogger(__name__)

Case = tuple[Any, ...]
"""What tells one computation of a kind from another: models, numbers and strings."""


@dataclass(frozen=True)
class Entry:
    """`result` is the computation's result as JSON, apart from its `model`."""

    result: Any
    model: Model | None
    record: dict[str, Any]


@dataclass(frozen=True)
class Workspace:
    """Without a `folder` nothing is kept. `files` lists the results that were written or used.

    With `together`, missing cases are computed in one call, as they always are on a GPU.
    """

    device: str = "cpu"
    folder: Path | None = None
    checkpoints: Checkpoints = NO_CHECKPOINTS
    together: bool = False
    files: list[Path] = field(default_factory=list)

    def compute(
        self,
        kind: str,
        settings: Settings,
        data: Sequence[Any],
        cases: Sequence[Case],
        function: Callable[..., Sequence[Any]],
    ) -> list[Entry]:
        """An entry for each case. `function` gets the missing ones, as a list for each part."""

        def missing(numbers: list[int]) -> Sequence[Any]:
            return function(*map(list, zip(*(cases[n] for n in numbers), strict=True)))

        return self.compute_each(kind, settings, [(data, case) for case in cases], missing)

    def compute_each(
        self,
        kind: str,
        settings: Settings,
        cases: Sequence[tuple[Sequence[Any], Case]],
        function: Callable[[list[int]], Sequence[Any]],
    ) -> list[Entry]:
        """For cases that each name their data. `function` gets the numbers of the missing ones."""
        names = self._revision_names(kind)
        prefixes = {
            place: [value_hash(*_leaves([name, settings, self.device, data])) for name in names]
            for place, data in {id(data): data for data, _ in cases}.items()
        }
        keys = [
            [value_hash(one, *_leaves(case)) for one in prefixes[id(data)]] for data, case in cases
        ]
        entries = {n: entry for n, own in enumerate(keys) if (entry := self._read(kind, own))}
        missing = [n for n in range(len(cases)) if n not in entries]
        if entries:
            logger.info("Resuming from the checkpoint: %s had finished %d", kind, len(entries))
        # A GPU needs all cases at once. A CPU gains nothing by that, and a kill would lose more.
        size = max(len(missing), 1) if self.together or self.device == "cuda" else 1
        for group in (missing[first : first + size] for first in range(0, len(missing), size)):
            started = time.process_time()
            results = function(group)
            seconds = round((time.process_time() - started) / len(group), 3)
            for n, result in zip(group, results, strict=True):
                record = {"kind": kind, "key": keys[n][0], "code": names[0]}
                record["backend"] = getattr(result, "backend", self.device)
                entries[n] = self._write(result, record | {"seconds": seconds})
            self.checkpoints.clear()
        return [entries[n] for n in range(len(cases))]

    def clear(self) -> None:
        """Remove what this workspace kept, once the final result is safe."""
        self.checkpoints.clear()
        for path in self.files:
            path.unlink(missing_ok=True)
            path.with_suffix(".npz").unlink(missing_ok=True)

    def _revision_names(self, kind: str) -> list[str]:
        number = revision(kind).number
        earlier = cached_revision_names(self.folder, kind, number) if self.folder else []
        return [revision_names(kind, number)[0], *earlier]

    def _read(self, kind: str, keys: list[str]) -> Entry | None:
        if self.folder is None:
            return None
        names = [f"{kind}-{keys[0]}.json", *(f"{kind}/{key}.json" for key in keys[1:])]
        for path in filter(self.checkpoints.is_usable, map(self.folder.joinpath, names)):
            try:
                stored = json.loads(path.read_bytes())
                model = load_model(path.with_suffix(".npz")) if stored["has_model"] else None
            except (InputError, json.JSONDecodeError) as error:
                logger.warning("Computing the damaged result %s again: %s", path, error)
            else:
                self.files.append(path)
                return Entry(stored["result"], model, stored["record"])
        return None

    def _write(self, result: Any, record: dict[str, Any]) -> Entry:
        model, record = getattr(result, "model", None), record | {"versions": versions()}
        content = {"result": result, "has_model": bool(model), "record": record}
        text = json.dumps(content, default=_plain)
        if self.folder:
            path = self.folder / f"{record['kind']}-{record['key']}.json"
            if model:
                save_model(model, path.with_suffix(".npz"))
            write_text(path, text)  # Last, since this file marks the result as finished.
            self.files.append(path)
        return Entry(json.loads(text)["result"], model, record)


def _leaves(value: Any) -> Iterator[Any]:
    """The arrays and plain values within `value`."""
    if isinstance(value, Model):
        yield from value.content()
    elif isinstance(value, Settings):
        yield settings_key(value)
    elif isinstance(value, list | tuple):
        yield len(value)
        for part in value:
            yield from _leaves(part)
    else:
        yield value


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in fields(value) if f.name != "model"}
    raise TypeError(f"a result cannot hold a {type(value).__name__}")
