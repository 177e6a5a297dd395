"""Finished computations, each filed under a hash of all that it depends on.

Snakemake reruns whole jobs and deletes their outputs first. The store is undeclared, so a job that
runs again, after a kill or because the grid grew, computes only what is missing.
"""

import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.models.model import FIELDS, Model
from palrnn.models.model_file import load_model, save_model
from palrnn.settings.base import Settings
from palrnn.support.errors import InputError
from palrnn.support.files import write_text
from palrnn.support.fingerprint import code_hash, value_hash
from palrnn.support.provenance import versions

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
class Computation:
    """One function of `modules` applied to `data` with `settings`, for any number of cases."""

    store: Path
    kind: str
    modules: tuple[str, ...]
    settings: Settings | None = None
    data: Sequence[Any] = ()
    device: str = "cpu"

    def one(self, case: Case, compute: Callable[..., Any]) -> Entry:
        """The stored result of `compute(*case)`."""
        return self.many([case], lambda cases: [compute(*cases[0])])[0]

    def many(
        self, cases: Sequence[Case], compute: Callable[[list[Case]], list[Any]]
    ) -> list[Entry]:
        """The stored results of `compute(cases)`, which is given only the missing ones."""
        shared = [code_hash(*self.modules), self.settings, self.device, self.data]
        prefix = value_hash(*_leaves(shared))
        keys = [value_hash(prefix, *_leaves(case)) for case in cases]
        entries = {key: entry for key in keys if (entry := self._read(key))}
        missing = {key: case for key, case in zip(keys, cases, strict=True) if key not in entries}
        logger.info("%s: %d stored, %d to compute", self.kind, len(entries), len(missing))
        # A card needs all cases at once. A CPU gains nothing by that, and a kill would lose more.
        size = max(len(missing), 1) if self.device == "cuda" else 1
        for first in range(0, len(missing), size):
            group = list(missing)[first : first + size]
            started = time.process_time()
            results = compute([missing[key] for key in group])
            seconds = (time.process_time() - started) / len(group)
            for key, result in zip(group, results, strict=True):
                entries[key] = self._write(key, missing[key], result, seconds)
        return [entries[key] for key in keys]

    def _path(self, key: str, suffix: str) -> Path:
        return self.store / self.kind / f"{key}{suffix}"

    def _read(self, key: str) -> Entry | None:
        if not self._path(key, ".json").exists():
            return None
        try:
            stored = json.loads(self._path(key, ".json").read_text(encoding="utf-8"))
            model = load_model(self._path(key, ".npz")) if stored["has_model"] else None
        except (InputError, json.JSONDecodeError) as error:
            logger.warning("Computing the damaged entry %s/%s again: %s", self.kind, key, error)
            return None
        return Entry(stored["result"], model, stored["record"])

    def _write(self, key: str, case: Case, result: Any, seconds: float) -> Entry:
        model = getattr(result, "model", None)
        if model is not None:
            save_model(model, self._path(key, ".npz"))
        record = {
            "kind": self.kind,
            "key": key,
            "case": [part for part in case if isinstance(part, int | float | str)],
            "settings": self.settings.model_dump(mode="json") if self.settings else {},
            "code": code_hash(*self.modules),
            "backend": getattr(result, "backend", self.device),
            "versions": versions(),
            "seconds": round(seconds, 3),
        }
        # Written last, since this file marks the entry as finished.
        text = json.dumps(
            {"result": result, "has_model": bool(model), "record": record}, default=_plain
        )
        write_text(self._path(key, ".json"), text)
        stored = json.loads(text)
        return Entry(stored["result"], model, stored["record"])


def _leaves(value: Any) -> Iterator[Any]:
    """The arrays and plain values within `value`."""
    if isinstance(value, Model):
        yield from (getattr(value, name) for name in FIELDS)
    elif isinstance(value, Settings):
        yield value.model_dump(mode="json")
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
    raise TypeError(f"the store cannot hold a {type(value).__name__}")
