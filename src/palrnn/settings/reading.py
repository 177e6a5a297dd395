"""Settings of reading a recording."""

from typing import Literal

from pydantic import Field, field_validator

from palrnn.settings.base import Settings, extension

MAX_VALUES = 100_000_000
MAX_TEXT_BYTES = 512 * 2**20
AXES = ("trials", "steps", "channels")


class ReadSettings(Settings):
    columns: tuple[str, ...] | None = Field(
        None, min_length=1, description="The channels, by name or by number from 1."
    )
    inputs: tuple[str, ...] | None = extension(
        None,
        min_length=1,
        description="Known inputs, such as a stimulus: columns, or a file for each data file.",
    )
    time_column: str | None = Field(
        None, description="The column of times or dates, or 'none'. Detected if left out."
    )
    trial_column: str | None = Field(
        None, description="The column of trial labels, or 'none'. Detected if left out."
    )
    key: str | None = Field(
        None, description="The variable, dataset, sheet or series to take from a file of several."
    )
    transpose: bool | None = Field(None, description="Whether time runs along the columns.")
    axes: str | None = extension(
        None, description="The order of an array's axes, as channels,steps,trials."
    )
    header: bool | None = Field(None, description="Whether a text file names its columns.")
    skip_rows: int = extension(0, ge=0, description="Rows to ignore at the top of a text or sheet.")
    encoding: str | None = extension(None, description="The encoding of a text file, as cp1251.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark of a text file.")
    missing: tuple[str, ...] = Field((), description="More marks for a missing value, as -999.")
    dt: float | None = Field(None, gt=0, description="Time between rows. Overrides a time column.")

    @field_validator("axes")
    @classmethod
    def _names_axes(cls, axes: str | None) -> str | None:
        named = [axis.strip() for axis in (axes or "steps").split(",")]
        if "steps" not in named or len(set(named) & set(AXES)) < len(named):
            raise ValueError("it must list steps, and may list channels and trials, each once")
        return axes and ",".join(named)

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "x".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("it must name a text encoding, such as utf-8 or cp1251") from None
        return encoding
