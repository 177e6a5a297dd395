"""Settings of particle SAEM."""

from typing import Self

from pydantic import Field

from palrnn.settings.base import MAX_PARTICLES, Settings


class SAEMSettings(Settings):
    iterations: int = Field(40, ge=1, description="EM iterations.")
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(8, ge=1, description="Training windows in one iteration.")
    particles: int = Field(8, ge=1, le=MAX_PARTICLES, description="Particles in a filter.")
    blend: float = Field(1.0, gt=0, le=1, description="Share of each M-step that is taken, α_M.")
    calibrated_blend: float = Field(
        0.15, gt=0, le=1, description="α_M for a calibrated start, which has less far to go."
    )
    ridge: float = Field(1e-5, gt=0, description="Ridge per step, centred on the current weights.")
    averaged: float = Field(
        0.5, ge=0, le=1, description="Share of the iterates, from the end, whose mean is returned."
    )
    validation_windows: int = Field(16, ge=1, description="Windows of the convergence trace.")
    floor: float = Field(1e-6, gt=0, description="Least variance in Q and R, in model units.")

    def for_start(self, calibrated: bool) -> Self:
        return self.model_copy(update={"blend": self.calibrated_blend}) if calibrated else self
