"""The model file: an .npz that NumPy alone can read and write."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.model.disturbance import Disturbance
from palrnn.model.encoder import Encoder
from palrnn.model.model import ARRAY_SHAPES, FIELDS, OPTIONAL_SHAPES, Model
from palrnn.model.rounded_gates import Factors
from palrnn.model.twin import is_twin, lifted_covariance
from palrnn.support.arrays import AnyArray, finite_copy
from palrnn.support.errors import InputError
from palrnn.support.files import read_arrays, write_arrays
from palrnn.support.migrations import migrated_meta

FORMAT_VERSION = 3
# The largest model is an ensemble of 100 teacher-forced ones with 512 latent units.
_MOST_VALUES = 90_000_000
_FACTOR_KEYS = {f"factor_{name}": name for name in ("U", "b", "V", "init_cov", "starts", "pieces")}
_SINCE_VERSION_3 = ("encoder_", "sensor_", "data_power", "count_")
_TWIN_KEYS = [name for name in FIELDS if name != "init_cov"]


def save_model(model: Model, path: str | Path) -> None:
    """Write a model file, which is then either whole or absent.

    Args:
        model: The model.
        path: The file to write, usually ending in `.npz`.
    """
    arrays = _arrays(model)
    for number, member in enumerate(model.members):
        own = member.stored() if isinstance(member, Factors) else _arrays(member)
        arrays |= {f"member{number}_{name}": value for name, value in own.items()}
    # The lowest version that holds the model, so that earlier releases read what they can.
    has_additions = any(mark in name for name in arrays for mark in _SINCE_VERSION_3)
    version = 1 if arrays.keys() == set(FIELDS) else 3 if has_additions else 2
    meta = json.dumps(dict(model.meta), sort_keys=True)
    write_arrays(path, {"format_version": version, **arrays, "meta": meta}, compress=version > 1)


def _arrays(model: Model) -> dict[str, Any]:
    names = [*(_TWIN_KEYS if model.factors else FIELDS), *OPTIONAL_SHAPES]
    arrays = {name: value for name in names if (value := getattr(model, name)) is not None}
    if model.factors:
        arrays |= {key: getattr(model.factors, name) for key, name in _FACTOR_KEYS.items()}
        arrays |= model.factors.stored_additions()
    return arrays


def load_model(path: str | Path) -> Model:
    """Read and check a model file of this release or of an earlier one.

    Args:
        path: The file to read.
    """
    stored = read_arrays(path, _MOST_VALUES)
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
    optional: dict[str, Any] = {name: stored.get(name) for name in OPTIONAL_SHAPES if version > 1}
    return Model(
        **{name: stored[name] for name in ARRAY_SHAPES},
        n_gated=_whole_number(stored, "n_gated"),
        gate_noise=_number(stored, "gate_noise"),
        meta=_meta(stored),
        factors=factors,
        **optional,
        members=tuple(_members(stored)) if version > 1 else (),
    )


def _members(stored: dict[str, AnyArray]) -> Iterator[Factors | Model]:
    for prefix in map("member{}_".format, count()):
        own = {key.removeprefix(prefix): stored[key] for key in stored if key.startswith(prefix)}
        if not own:
            return
        if "pieces" not in own:
            yield _to_model(own | {"format_version": stored["format_version"]})
        else:
            try:
                yield Factors.from_stored(own, _whole_number(own, "pieces"))
            except InputError as error:
                raise InputError(f"{prefix}…: {error}") from error


def _factors(stored: dict[str, AnyArray]) -> Factors:
    arrays = {key: finite_copy(key, stored[key]) for key in (*_FACTOR_KEYS, "A", "h", "R")}
    d, n_gated = len(np.atleast_1d(arrays["factor_V"])), _whole_number(stored, "n_gated")
    own: dict[str, Any] = {name: arrays[key] for key, name in _FACTOR_KEYS.items()}
    own["pieces"] = _whole_number(stored, "factor_pieces")
    # The model hands its own noise to its factors.
    R = np.ones(stored.get("component_R", arrays["R"]).shape)
    own |= {"encoder": Encoder.among(stored), "disturbance": Disturbance.among(stored, R.size)}
    factors = Factors(**own, Q=np.ones(d), R=R, init_mean=np.zeros(d))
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
    return migrated_meta(meta)
