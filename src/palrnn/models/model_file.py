"""The model file: an .npz that NumPy alone can read and write."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.models.factors import Factors
from palrnn.models.model import ARRAY_SHAPES, FIELDS, Model, finite_copy
from palrnn.models.twin import is_twin, lifted_covariance
from palrnn.support.arrays import AnyArray
from palrnn.support.errors import InputError
from palrnn.support.files import read_arrays, write_arrays

FORMAT_VERSION = 2
_FACTOR_KEYS = {f"factor_{name}": name for name in ("U", "b", "V", "init_cov", "starts", "pieces")}
_TWIN_KEYS = [name for name in FIELDS if name != "init_cov"]


def save_model(model: Model, path: str | Path) -> None:
    """Write a model file, which is then either whole or absent.

    Args:
        model: The model.
        path: The file to write, usually ending in `.npz`.
    """
    fields = {name: getattr(model, name) for name in (_TWIN_KEYS if model.factors else FIELDS)}
    if model.factors:
        fields |= {key: getattr(model.factors, name) for key, name in _FACTOR_KEYS.items()}
    version = FORMAT_VERSION if model.factors else 1
    meta = json.dumps(dict(model.meta), sort_keys=True)
    write_arrays(path, {"format_version": version, **fields, "meta": meta}, compress=version > 1)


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


def _to_model(stored: dict[str, AnyArray]) -> Model:
    if "format_version" not in stored:
        raise InputError("not a model file: it has no format_version")
    version = _whole_number(stored, "format_version")
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(
            f"the file has format version {version}, and this palrnn reads versions 1 to "
            f"{FORMAT_VERSION}. A newer file needs a newer palrnn."
        )
    factored = version > 1 and bool(stored.keys() & _FACTOR_KEYS)
    needed = [*_TWIN_KEYS, *_FACTOR_KEYS] if factored else FIELDS
    if missing := [name for name in needed if name not in stored]:
        raise InputError(f"the model file lacks {', '.join(missing)}")
    factors = _factors(stored) if factored else None
    if factors:
        stored["W"].flags.writeable = False  # It is large, and so needs no copy.
        stored["init_cov"] = lifted_covariance(factors)
    return Model(
        **{name: stored[name] for name in ARRAY_SHAPES},
        n_gated=_whole_number(stored, "n_gated"),
        gate_noise=_number(stored, "gate_noise"),
        meta=_meta(stored),
        factors=factors,
    )


def _factors(stored: dict[str, AnyArray]) -> Factors:
    arrays = {key: finite_copy(key, stored[key]) for key in (*_FACTOR_KEYS, "A", "h", "R")}
    d, n_gated = len(np.atleast_1d(arrays["factor_V"])), _whole_number(stored, "n_gated")
    own: dict[str, Any] = {name: arrays[key] for key, name in _FACTOR_KEYS.items()}
    own["pieces"] = _whole_number(stored, "factor_pieces")
    # The model hands its own noise to its factors.
    factors = Factors(**own, Q=np.ones(d), R=arrays["R"], init_mean=np.zeros(d))
    W = stored["W"]
    if W.dtype.kind not in "fiu" or not is_twin(factors, arrays["A"], W, arrays["h"], n_gated):
        raise InputError(
            "A, W, h and n_gated are not the twin of the file's factors: one of them was changed. "
            "Change a model's weights with `Model.with_theta`, and save it again."
        )
    return factors


def _number(stored: dict[str, AnyArray], name: str) -> float:
    if stored[name].size != 1 or stored[name].dtype.kind not in "fiu":
        raise InputError(f"{name} must be one number")
    return float(stored[name].item())


def _whole_number(stored: dict[str, AnyArray], name: str) -> int:
    number = _number(stored, name)
    if not number.is_integer():
        raise InputError(f"{name} must be a whole number, not {number}")
    return int(number)


def _meta(stored: dict[str, AnyArray]) -> dict[str, Any]:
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
