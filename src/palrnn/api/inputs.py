"""What callers may pass for data, a model and settings, turned into what the core works on."""

import logging
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from numpy.typing import ArrayLike
from pydantic import ValidationError

from palrnn.models.model import Model
from palrnn.models.model_file import load_model
from palrnn.recordings.readers import read_series
from palrnn.recordings.series import Series
from palrnn.settings.base import Settings
from palrnn.settings.data import DEFAULT_TAU, ReadSettings
from palrnn.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import torch

logger = logging.getLogger(__name__)

PathLike: TypeAlias = str | os.PathLike[str]
Recording: TypeAlias = "PathLike | ArrayLike | pd.DataFrame | torch.Tensor | Series"
Data: TypeAlias = "Recording | Sequence[Recording]"
ModelLike: TypeAlias = Model | PathLike
_Settings = TypeVar("_Settings", bound=Settings)


def read(data: Data, **options: Any) -> Series:
    """Read a file, array, tensor or DataFrame, or a list of them as separate trials.

    Every function that takes data does this itself, with the same options. Call it to see what
    was read. Time runs down the rows, and NaN or an empty cell is a missing value.

    Args:
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        **options: Any of the following. What is left out is found from the data.

    Keyword Args:
        columns (list[str | int]): The channels, by name or by number from 1.
        time_column (str | int): The column of times or dates, or `"none"`.
        trial_column (str | int): The column of trial labels, or `"none"`.
        key (str): The variable to take from an `.npz` or `.mat` file.
        transpose (bool): Whether time runs along the columns.
        header (bool): Whether a text file names its columns.
        decimal (str): The decimal mark of a text file, `"."` or `","`.
        missing (list[str | float]): More marks for a missing value, such as -999.
        dt (float): The time between rows. It overrides a time column.

    Returns:
        The trials in their own units, with the channels' names and the time step.
    """
    if unknown := options.keys() - ReadSettings.model_fields.keys():
        raise InputError(
            f"there is no option {min(unknown)!r}. For reading data, "
            f"the options are {', '.join(ReadSettings.model_fields)}"
        )
    for name in ("columns", "missing"):
        if (value := options.get(name)) is not None:
            values = [value] if isinstance(value, str | int | float) else value
            options[name] = tuple(map(str, values))
    for name in ("time_column", "trial_column"):
        if hasattr(options.get(name), "__index__"):
            options[name] = str(options[name])
    return read_series(data, checked(ReadSettings, **options))


def checked(kind: type[_Settings], **given: Any) -> _Settings:
    """Settings with the defaults wherever None is given."""
    try:
        return kind(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        limits = error.get("ctx", {})
        problem = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        if "le" in limits:
            problem = f"the limit is {limits['le']:,}"
        subject = f"{error['loc'][0]} cannot be {error['input']!r}: " if error["loc"] else ""
        raise InputError(subject + problem) from invalid


def as_model(model: ModelLike, *, uses_noise: bool = True) -> Model:
    if isinstance(model, str | os.PathLike):
        model = load_model(Path(model))
    if not isinstance(model, Model):
        raise InputError(
            f"expected a Model or the path of a model file, not {type(model).__name__}. "
            "The result of fit or finetune has its model in `.model`."
        )
    if uses_noise and model.meta.get("noise") == "placeholder":
        logger.warning(
            "This model was imported without data, so its noise is a placeholder. "
            "Run `palrnn finetune --method calibrate` on it first."
        )
    return model


def forcing_interval(model: Model, tau: int | None = None) -> int:
    """The given interval, or else the one that the model was trained with."""
    if tau is None and (tau := model.meta.get("tau")) is None:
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
