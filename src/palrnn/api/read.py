"""`palrnn.read`: a recording, read with the options that every function and command shares."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from numpy.typing import ArrayLike
from pydantic import ValidationError

from palrnn.data.series import Series, UnknownColumn
from palrnn.io.read import read_series
from palrnn.settings.base import Settings
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import torch

Source: TypeAlias = "str | os.PathLike[str] | ArrayLike | pd.DataFrame | torch.Tensor | Series"
Data: TypeAlias = "Source | Sequence[Source]"
_Settings = TypeVar("_Settings", bound=Settings)
_NUMBERS = "Write a constant input as a float, such as 3.0, and a column as text, such as '3'."


def read(data: Data, **options: Any) -> Series:
    """Read a file, array, tensor or DataFrame, or a list of them as separate trials.

    Every function that takes data does this itself, with the same options. Call it to see what
    was read. Time runs down the rows, and NaN or an empty cell is a missing value.

    Args:
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        **options: Any of the following. What is left out is found from the data.

    Keyword Args:
        columns (list[str | int]): The channels, by name or by number from 1.
        inputs (list[str | int] | Data): The known inputs, such as a stimulus or a dose. They are
            columns of the data, by name or by number from 1, or else a file, array or DataFrame,
            or a list of them with one for each trial. A float is an input that stays constant.
        time_column (str | int): The column of times or dates, or `"none"`.
        trial_column (str | int): The column of trial labels, or `"none"`.
        key (str): The variable, dataset, sheet or series to take from a file that has several.
        transpose (bool): Whether time runs along the columns.
        axes (str): The order of an array's axes, such as `"channels,steps,trials"`.
        header (bool): Whether a text file or a sheet names its columns.
        skip_rows (int): The number of rows to ignore at the top of a text file or a sheet.
        encoding (str): The encoding of a text file, such as `"cp1251"`.
        decimal (str): The decimal mark of a text file, `"."` or `","`.
        missing (list[str | float]): More marks for a missing value, such as -999.
        dt (float): The time between rows. It overrides a time column.

    Returns:
        The trials in their own units, with the channels' names and units, the time step, and the
            inputs.
    """
    given = options.pop("inputs", None)
    listed = list(given) if isinstance(given, list | tuple | range) else [given]
    if given is None or not listed:
        return read_series(data, read_settings(**options))
    numbers = all(_is_whole(item) for item in listed)
    if not all(isinstance(item, str) or _is_whole(item) for item in listed):
        return read_series(data, read_settings(**options), given)
    try:
        series = read_series(data, read_settings(**options, inputs=listed))
    except UnknownColumn as error:
        raise InputError(f"{error}. {_NUMBERS}" if numbers else str(error)) from error
    if numbers and len(listed) == len(series.trials) > 1:
        raise InputError(f"inputs={listed} could be columns, or a value for each trial. {_NUMBERS}")
    return series


def _is_whole(item: Any) -> bool:
    return (
        hasattr(item, "__index__") and not isinstance(item, bool) and not getattr(item, "ndim", 0)
    )


def read_settings(**options: Any) -> ReadSettings:
    """The options of `read`, where a column may be a number and a list may be a single item."""
    if unknown := options.keys() - ReadSettings.model_fields.keys():
        raise InputError(
            f"there is no option {min(unknown)!r}. For reading data, "
            f"the options are {', '.join(ReadSettings.model_fields)}"
        )
    for name in ("columns", "inputs", "missing"):
        if (value := options.get(name)) is not None:
            values = [value] if isinstance(value, str | int | float) else value
            options[name] = tuple(map(str, values))
    for name in ("time_column", "trial_column", "key"):
        if hasattr(options.get(name), "__index__"):
            options[name] = str(options[name])
    return checked(ReadSettings, **options)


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
