"""Settings of reading a recording and preparing it for training."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from palrnn.settings.base import MAX_LATENT, Settings, extension

MAX_VALUES = 100_000_000
MAX_TEXT_BYTES = 256 * 2**20

MAX_DELAYS = 256
DEFAULT_TAU = 16


class ReadSettings(Settings):
    columns: tuple[str, ...] | None = Field(
        None, min_length=1, description="The channels, by name or by number from 1."
    )
    time_column: str | None = Field(
        None, description="The column of times or dates, or 'none'. Detected if left out."
    )
    trial_column: str | None = Field(
        None, description="The column of trial labels, or 'none'. Detected if left out."
    )
    key: str | None = Field(None, description="The variable to take from an .npz or .mat file.")
    transpose: bool | None = Field(None, description="Whether time runs along the columns.")
    header: bool | None = Field(None, description="Whether a text file names its columns.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark of a text file.")
    missing: tuple[str, ...] = Field((), description="More marks for a missing value, as -999.")
    dt: float | None = Field(None, gt=0, description="Time between rows. Overrides a time column.")


class PrepareSettings(Settings):
    validation: float = Field(0.15, gt=0, lt=1, description="Share held out for validation.")
    test: float = Field(0.0, ge=0, lt=1, description="Share at the very end, held out for testing.")
    delays: Annotated[int, Field(ge=1, le=MAX_DELAYS)] | Literal["auto"] = Field(
        1, description="Dimension of a delay embedding: 1 for none, 'auto' for the suggested one."
    )
    lag: int | None = Field(None, ge=1, description="Steps between delays. Suggested if left out.")
    states: Annotated[int, Field(ge=1, le=MAX_LATENT)] | Literal["auto"] | None = extension(
        None,
        description="States behind the channels, or 'auto'. With fewer states than channels, the "
        "model gets an observation matrix.",
    )

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test together leave nothing to train on")
        return self


def default_sizes(channels: int) -> tuple[int, int]:
    """Latent and gated units: 30 and 10 up to six channels, 100 and 50 at twenty."""
    latent = min(max(30, 5 * channels), max(128, 2 * channels), MAX_LATENT)
    return latent, max(10, min(latent // 2, latent - 20))
