"""The entries of a model's `meta` that commands use, checked and under their names."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from palrnn.model.embedding import Embedding
from palrnn.settings.dynamics import MAX_OVERSAMPLING
from palrnn.support.errors import InputError


class EnsembleBasis(BaseModel):
    """What the intervals of the exponents need to know of an ensemble's recording.

    `tracked` is the largest exponent per step along the filtered recording.
    """

    rows: int = Field(ge=1)
    is_flow: bool
    tracked: float | None


class Metadata(BaseModel):
    """docs/file-formats.md says what each entry means. Others record how the model was made."""

    model_config = ConfigDict(frozen=True, extra="ignore", coerce_numbers_to_str=True)

    channels: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    dt: float | None = Field(None, gt=0, allow_inf_nan=False)
    time_unit: str = ""
    oversampling: float = Field(1.0, ge=1, le=MAX_OVERSAMPLING)
    embedding: Embedding = Embedding()
    inputs: tuple[str, ...] = ()
    input_units: tuple[str, ...] = ()
    input_lead: bool = False
    tau: int | None = Field(None, ge=1)
    noise: str = ""
    validation: float | None = None
    loss: float = float("nan")
    fitted_values: int = 0
    fitted_rows: Any = None
    ensemble: EnsembleBasis | None = None
    substeps: bool = False
    averaged: bool = False
    continued: bool = False
    band_factors: tuple[tuple[FiniteFloat, FiniteFloat], ...] = ()
    extremes: tuple[tuple[FiniteFloat, ...], tuple[FiniteFloat, ...]] | None = None

    @classmethod
    def of(cls, meta: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate({key: v for key, v in meta.items() if v is not None})
        except ValidationError as invalid:
            error = invalid.errors()[0]
            place = ".".join(map(str, error["loc"]))
            problem = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
            raise InputError(f"the model's meta.{place} is wrong: {problem}") from invalid

    def rows(self, usual: int) -> int:
        """The rows that span as much of the motion as `usual` ones do at usual sampling."""
        return round(usual * self.oversampling)
