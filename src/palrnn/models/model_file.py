"""The model file: an .npz that NumPy alone can read and write."""

import json
from pathlib import Path
from typing import Any

from palrnn.models.model import ARRAY_SHAPES, FIELDS, Model
from palrnn.support.arrays import Array
from palrnn.support.errors import InputError
from palrnn.support.files import read_arrays, write_arrays

FORMAT_VERSION = 1


def save_model(model: Model, path: str | Path) -> None:
    """Write a model file, which is then either whole or absent.

    Args:
        model: The model.
        path: The file to write, usually ending in `.npz`.
    """
    fields = {name: getattr(model, name) for name in FIELDS}
    meta = json.dumps(dict(model.meta), sort_keys=True)
    write_arrays(path, {"format_version": FORMAT_VERSION, **fields, "meta": meta})


def load_model(path: str | Path) -> Model:
    """Read and check a model file of this release or of an earlier one.

    Args:
        path: The file to read.
    """
    stored = read_arrays(path)
    try:
        return _to_model(stored)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _to_model(stored: dict[str, Array]) -> Model:
    if "format_version" not in stored:
        raise InputError("not a model file: it has no format_version")
    version = _whole_number(stored, "format_version")
    if version != FORMAT_VERSION:
        raise InputError(
            f"the file has format version {version}, and this palrnn reads version "
            f"{FORMAT_VERSION}. A newer file needs a newer palrnn."
        )
    if missing := [name for name in FIELDS if name not in stored]:
        raise InputError(f"the model file lacks {', '.join(missing)}")
    return Model(
        **{name: stored[name] for name in ARRAY_SHAPES},
        n_gated=_whole_number(stored, "n_gated"),
        gate_noise=_number(stored, "gate_noise"),
        meta=_meta(stored),
    )


def _number(stored: dict[str, Array], name: str) -> float:
    if stored[name].size != 1 or stored[name].dtype.kind not in "fiu":
        raise InputError(f"{name} must be one number")
    return float(stored[name].item())


def _whole_number(stored: dict[str, Array], name: str) -> int:
    number = _number(stored, name)
    if not number.is_integer():
        raise InputError(f"{name} must be a whole number, not {number}")
    return int(number)


def _meta(stored: dict[str, Array]) -> dict[str, Any]:
    try:
        meta = json.loads(stored["meta"].item()) if "meta" in stored else {}
    except (ValueError, TypeError):
        meta = None
    if not isinstance(meta, dict):
        raise InputError("meta must be one string that holds a JSON object")
    # The workflow of release 0.1.0 recorded the steps that it took, but not what set the noise.
    if "arm" in meta and meta.keys() & {"saem", "calibration"}:
        meta.setdefault("noise", "saem" if "saem" in meta else "calibrated")
    return meta
