"""Settings of the long rollouts that score a model's dynamics."""

from typing import Literal, Self

from pydantic import Field, model_validator

from palrnn.settings.base import MAX_LATENT, Settings

MAX_ROLLOUT_STEPS = 10_000_000
MAX_OVERSAMPLING = 50
_MAX_TOTAL_STEPS = 1_000_000_000


class DynamicsSettings(Settings):
    steps: int = Field(50_000, ge=100, le=MAX_ROLLOUT_STEPS, description="Steps in a free run.")
    burn_in: int = Field(1_000, ge=0, le=1_000_000, description="Steps dropped at its start.")
    starts: int = Field(4, ge=2, le=1_000, description="Free runs, each from its own start.")
    estimator: Literal["auto", "grid", "mixture"] = Field(
        "auto", description="Estimator of D_stsp; auto takes the grid where the data can fill it."
    )
    bins: int = Field(30, ge=2, le=1_000, description="Bins on each axis of D_stsp's grid.")
    smoothing: float | None = Field(
        None,
        gt=0,
        le=0.5,
        description="Smoothing of spectra in cycles per step, or else 20 / min(length, 50,000).",
    )
    exponents: int | None = Field(
        None,
        ge=1,
        le=MAX_LATENT,
        description="Leading Lyapunov exponents; by default one per channel, from 3 to 20.",
    )

    def oversampled(self, times: float) -> Self:
        """With default lengths that span as much of the motion as they do at usual sampling."""
        lengths = {"steps", "burn_in"} - self.model_fields_set
        return self.model_copy(
            update={name: round(times * getattr(self, name)) for name in lengths}
        )

    @model_validator(mode="after")
    def _ends_within_hours(self) -> Self:
        if (total := self.steps * self.starts) > _MAX_TOTAL_STEPS:
            raise ValueError(f"steps × starts is {total:,}, and the limit is {_MAX_TOTAL_STEPS:,}")
        return self
