"""Settings of particle SAEM."""

from pydantic import Field

from palrnn.settings.base import MAX_PARTICLES, Settings


class SAEMSettings(Settings):
    iterations: int = Field(40, ge=1, description="EM iterations.")
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(8, ge=1, description="Training windows in one iteration.")
    particles: int = Field(8, ge=1, le=MAX_PARTICLES, description="Particles in a filter.")
    blend: float = Field(1.0, gt=0, le=1, description="Share of each M-step that is taken, α_M.")
    ridge: float = Field(1e-5, gt=0, description="Ridge per step, centred on the current weights.")
    validation_windows: int = Field(16, ge=1, description="Windows of the convergence trace.")
    floor: float = Field(1e-6, gt=0, description="Least variance in Q and R, in model units.")
