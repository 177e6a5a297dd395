"""Settings of the data that a study runs on."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import ConfigDict, Field, field_validator

from palrnn.settings.base import Settings
from palrnn.settings.data import PrepareSettings, ReadSettings
from palrnn.systems.catalog import SYSTEMS

# Names become folders, wildcards and CSV cells.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Noise = Annotated[float, Field(ge=0, le=10)]
Regime = tuple[Noise, Noise]
if TYPE_CHECKING:
    _SystemName = str
else:
    _SystemName = Literal[tuple(SYSTEMS)]
_Steps = Annotated[int, Field(ge=100, le=10**7)]


def regime_name(regime: Regime) -> str:
    return "p{:g}_o{:g}".format(*regime)


class SystemSettings(Settings):
    name: _SystemName = Field("lorenz63", description="The system to simulate.")
    dt: float | None = Field(None, gt=0, description="Time step; by default the system's own.")
    train_steps: _Steps = Field(80_000, description="Length of the training set.")
    validation_steps: _Steps = Field(20_000, description="Length of the validation set.")
    test_steps: _Steps = Field(20_000, description="Length of the test set.")
    seed: int = Field(0, ge=0, description="Seed of the data, which all training seeds share.")


class RecordingSettings(ReadSettings, PrepareSettings):
    name: Name = Field(description="The recording's name in tables and folders.")
    files: list[str] = Field(min_length=1, description="Its files; several are separate trials.")
    test: float = Field(0.2, gt=0, lt=1, description="Share at the very end, held out for testing.")

    # Lets a column be given by its number, and `missing` be -999, without quotes.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @field_validator("files")
    @classmethod
    def _have_no_braces(cls, files: list[str]) -> list[str]:
        for file in files:
            if "{" in file:
                raise ValueError(f"Snakemake takes braces for a wildcard: rename {file!r}")
        return files
