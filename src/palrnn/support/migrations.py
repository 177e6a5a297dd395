"""All that it takes to open the models, results and checkpoints of earlier releases.

tests/release holds such files from each release. "0.1" is the release c0a8b4f.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from palrnn.support.hashing import value_hash

# It named revision 1 by a hash of its code, under Python 3.11, 3.12 and later.
_CODE_HASHES_IN_0_1 = {
    "training": ("ebf7726e70ba5194", "a21ae55ffbea1c4b", "958bb1003be8a78d"),
    "guarded": ("4db07609fc6b7df6", "980953651e1cd0dd", "74462d1feae99e20"),
    "saem": ("dc25c86a7b29796c", "b7bdb7e42b7b0cd1", "f4df467738680472"),
}


def migrated_meta(meta: dict[str, Any]) -> dict[str, Any]:
    """The workflow of 0.1 recorded the steps that made a model, but not what set its noise."""
    if "arm" in meta and meta.keys() & {"saem", "calibration"}:
        return {"noise": "saem" if "saem" in meta else "calibrated"} | meta
    return meta


def revision_names(kind: str, number: int) -> list[str]:
    """What stands for this revision in the names of checkpoints. New ones use the first."""
    return [f"{kind} {number}", *(_CODE_HASHES_IN_0_1.get(kind, ()) if number == 1 else ())]


def revision_number(kind: str, name: str) -> int:
    return int(name.split()[-1]) if name.startswith(f"{kind} ") else 1


def cached_revision_names(cache: Path, kind: str, number: int) -> list[str]:
    """The names of this revision in the entries of 0.1, which had a folder for each kind."""
    paths = cache.glob(f"{kind}/[!.]*.json") if number == 1 else []
    return sorted({json.loads(path.read_bytes())["record"]["code"] for path in paths})


def settings_key(settings: BaseModel) -> dict[str, Any]:
    """What stands for settings in a file's name. 0.1 ran as `hidden_noise: null` does."""
    values = settings.model_dump(mode="json")
    return {
        name: value for name, value in values.items() if (name, value) != ("hidden_noise", None)
    }


def finished_training(
    folder: Path,
    trials: Sequence[Any],
    runs: list[dict[str, int]],
    settings: BaseModel,
    device: str,
) -> tuple[Path, list[Path]] | None:
    """The marker and model files of a fit that 0.1 left after training. Diverged runs have none."""
    for name in _CODE_HASHES_IN_0_1["training"]:
        stem = f"trained-{value_hash(*trials, (runs, settings.model_dump(), name), device)}"
        if (marker := folder / f"{stem}.done").exists():
            return marker, [folder / f"{stem}-{number}.npz" for number in range(len(runs))]
    return None


def has_guarded_checkpoint(folder: Path, stem: Callable[[str], str]) -> bool:
    """Whether a guarded fine-tuning is unfinished under any name of revision 1."""
    return any((folder / f"{stem(name)}.npz").exists() for name in revision_names("guarded", 1))


def finished_attempts(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The factors of each evidence fit that the search of 693883a left, with their file."""
    for path in sorted(folder.glob("evidence-fit-*.json")):
        with suppress(json.JSONDecodeError):
            result = json.loads(path.read_bytes())["result"] or {}
            if "work" in result and result["factors"]:
                yield path, result["factors"]
