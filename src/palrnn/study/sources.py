"""Settings of the data that a study runs on."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from palrnn.settings.base import Settings, extension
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
    seed: int = Field(0, ge=0, description="Seed of the data.")
    per_seed: bool = extension(
        False,
        description="Give each training seed its own data, by adding it to `seed`. Intervals over "
        "seeds then cover the data too.",
    )


class RecordingSettings(ReadSettings, PrepareSettings):
    name: Name | None = Field(
        None,
        description="The recording's name in tables and folders; by default that of its first "
        "file. With `each`, it is put before every name.",
    )
    files: list[str] = Field(
        [], description="Its files, or patterns such as `data/*.csv`. Several are separate trials."
    )
    each: str | None = extension(
        None, description="In place of `files`: a pattern, whose every file is a recording."
    )
    test: float = Field(0.2, gt=0, lt=1, description="Share at the very end, held out for testing.")

    # Lets a column be given by its number, and `missing` be -999, without quotes.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="after")
    def _has_files(self) -> Self:
        if bool(self.files) == bool(self.each):
            raise ValueError("give either `files` or `each`")
        for file in [*self.files, self.each or ""]:
            if "{" in file:
                raise ValueError(f"Snakemake takes braces for a wildcard: rename {file!r}")
        return self


class SearchSettings(Settings):
    method: Literal["auto", "evidence", "forecast", "itf"] = Field(
        "auto", description="The whole search, one of its two fits, or quick teacher forcing."
    )
    budget: float | None = Field(
        None, gt=0, description="Seconds for each recording; by default a fixed amount of work."
    )
    seed: int = Field(0, ge=0, description="Seed of all random draws.")
    sensor: str | None = Field(
        None, description="Parts of the sensor to force or forbid, as for `palrnn fit --sensor`."
    )
