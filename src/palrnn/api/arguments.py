"""What callers may pass for data, a model and settings, turned into what the core works on."""

import logging
import math
import os
import tempfile
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

from palrnn.api.read import Data as Data
from palrnn.api.read import checked as checked
from palrnn.api.read import read as read
from palrnn.model.file import load_model
from palrnn.model.model import Model
from palrnn.settings.data import DEFAULT_TAU
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)

PathLike: TypeAlias = str | os.PathLike[str]
ModelLike: TypeAlias = Model | PathLike


def as_model(model: ModelLike, *, uses_noise: bool = True) -> Model:
    if isinstance(model, str | os.PathLike):
        model = load_model(Path(model))
    if not isinstance(model, Model):
        raise InputError(
            f"expected a Model or the path of a model file, not {type(model).__name__}. "
            "The result of fit or finetune has its model in `.model`."
        )
    if uses_noise and model.metadata.noise == "placeholder":
        logger.warning(
            "This model was imported without data, so its noise is a placeholder. "
            "Run `palrnn finetune --method calibrate` on it first."
        )
    return model


def forcing_interval(model: Model, tau: int | None = None) -> int:
    """The given interval, or else the one that the model was trained with."""
    if tau is None and (tau := model.metadata.tau) is None:
        logger.warning("The model does not record its tau: using %d", DEFAULT_TAU)
        return DEFAULT_TAU
    return whole_number("tau", tau)


def whole_number(name: str, value: Any, least: int = 1, most: int = 10**9) -> int:
    if not hasattr(value, "__index__") or value < least:
        raise InputError(f"{name} cannot be {value!r}: it must be a whole number from {least}")
    if value > most:
        raise InputError(f"{name} cannot be {value:,}: the limit is {most:,}")
    return int(value)


def writable(path: PathLike) -> Path:
    """Fail now, not after the long work, if no file can be written at `path`."""
    names_folder, path = os.fspath(path).endswith(("/", os.sep)), Path(path)
    try:
        if names_folder or path.is_dir():
            raise InputError(f"cannot write {path}/: it is a folder. Add a file name.")
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it is not a regular file")
        folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return path


def writable_figure(path: PathLike) -> Path:
    if (file := writable(path)).suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"{file}: a figure's name must end in .png or .pdf")
    return file


def seconds(name: str, value: float | None) -> float | None:
    if value is not None and not (isinstance(value, Real) and 0 < value < math.inf):
        raise InputError(f"{name} must be a positive number of seconds, not {value!r}")
    return value
