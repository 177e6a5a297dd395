"""PyTorch state dicts with the keys A (M), W (M×M), h (M) and B (N×M)."""

import logging
import pickle
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.model.model import Model, as_model
from palrnn.model.twin import MAX_TWIN, factors_of
from palrnn.settings.base import MAX_LATENT
from palrnn.support.arrays import AnyArray
from palrnn.support.errors import InputError
from palrnn.support.files import atomic_path

logger = logging.getLogger(__name__)
KEYS = ("A", "W", "h", "B")
_OTHER_KEYS = ("C", "O")
# A state dict has no noise. These stand in until the model is calibrated on data.
_PLACEHOLDER_Q, _PLACEHOLDER_R = 1e-3, 1e-2
_MOST_BYTES = 2**28
_TOO_LARGE = f"the model is past the limit of {MAX_LATENT} latent units"


def save_state_dict(model: Model, path: str | Path) -> None:
    import torch

    keys = [key for key in (*KEYS, *_OTHER_KEYS) if getattr(model, key) is not None]
    weights = {key: torch.tensor(getattr(model, key), dtype=torch.float32) for key in keys}
    with atomic_path(path) as partial, partial.open("wb") as stream:
        torch.save(weights, stream)


def load_state_dict(path: str | Path, n_gated: int, gate_noise: float = 0.05) -> Model:
    """A model with the file's weights, no scaling, and placeholder noise.

    If the weights are a twin's, it has its factors again.
    """
    stored = _load_weights_only(Path(path))
    try:
        weights = _weights(stored)
        channels, latent = weights["B"].shape
        if factors := factors_of(weights["A"], weights["W"], weights["h"], n_gated, channels):
            noise = _PLACEHOLDER_Q * factors.Q, _PLACEHOLDER_R * factors.R
            twin = as_model(replace(factors, Q=noise[0], R=noise[1]))
            return twin.with_meta(noise="placeholder")
        if latent > MAX_LATENT:
            raise InputError(_TOO_LARGE)
        return Model(
            **weights,
            n_gated=n_gated,
            Q=np.full(latent, _PLACEHOLDER_Q),
            R=np.full(channels, _PLACEHOLDER_R),
            gate_noise=gate_noise,
            init_mean=np.zeros(latent),
            init_cov=np.eye(latent),
            data_mean=np.zeros(channels),
            data_scale=np.ones(channels),
            meta={"noise": "placeholder"},
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _load_weights_only(path: Path) -> Any:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is past the limit of {_MOST_BYTES // 2**20} MiB")
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    import torch

    with stream:
        try:
            return torch.load(stream, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise InputError(
                f"{path} holds more than tensors, or is not a PyTorch file. Pickled code is never "
                "run: save the weights with torch.save(model.state_dict(), path)."
            ) from error
        except Exception as error:  # PyTorch raises all sorts on a damaged file.
            raise InputError(f"{path} is cut off, damaged or not a PyTorch file") from error


def _weights(stored: Any) -> dict[str, Any]:
    import torch

    if not isinstance(stored, Mapping):
        raise InputError("it holds no state dict")
    for wrapper in ("state_dict", "model_state_dict", "model"):
        if isinstance(stored.get(wrapper), Mapping):
            return _weights(stored[wrapper])
    # DataParallel and torch.compile put a prefix on every key.
    tensors = {
        str(key).removeprefix("_orig_mod.").removeprefix("module."): value
        for key, value in stored.items()
        if isinstance(value, torch.Tensor)
    }
    if absent := [key for key in KEYS if key not in tensors]:
        raise InputError(f"the state dict lacks {', '.join(absent)}: it needs {', '.join(KEYS)}")
    if others := [key for key in _OTHER_KEYS if key in tensors]:
        logger.warning(
            "The state dict's %s is left out: an imported model has no inputs and no observation "
            "matrix. Only a model file keeps those.",
            " and ".join(others),
        )
    if any(tensors[key].numel() > MAX_TWIN**2 for key in KEYS):
        raise InputError(_TOO_LARGE)
    weights: dict[str, AnyArray] = {key: tensors[key].detach().double().numpy() for key in KEYS}
    if weights["B"].shape[1:] != (weights["A"].size,) or weights["A"].ndim != 1:
        raise InputError(
            f"A must be (M,) and B (N, M), not {weights['A'].shape} and {weights['B'].shape}"
        )
    return weights
