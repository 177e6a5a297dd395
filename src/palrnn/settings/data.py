"""Settings of preparing a recording for training."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from palrnn.settings.base import MAX_LATENT, Settings, extension
from palrnn.settings.reading import MAX_VALUES as MAX_VALUES
from palrnn.settings.reading import ReadSettings as ReadSettings

MAX_DELAYS = 256
MAX_SPAN = 1_000_000
DEFAULT_TAU = 16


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
