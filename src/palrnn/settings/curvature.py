"""Settings of the curvature estimates."""

from pydantic import Field

from palrnn.settings.base import MAX_PARTICLES, Settings


class CurvatureSettings(Settings):
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(16, ge=1, description="Most windows, spread evenly over the data.")
    paths: int = Field(32, ge=3, le=100_000, description="Gate paths sampled per window.")
    particles: int = Field(16, ge=1, le=MAX_PARTICLES, description="Particles in a filter.")
    probes: int = Field(2, ge=1, le=10_000, description="Random ±1 probes of each path's Hessian.")


class MatrixSettings(Settings):
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(4, ge=1, description="Most windows, spread evenly over the data.")
    paths: int = Field(16, ge=3, le=100_000, description="Gate paths sampled per window.")
    particles: int = Field(16, ge=1, le=MAX_PARTICLES, description="Particles in a filter.")
    directions: int = Field(20, ge=1, description="Leading directions taken from each matrix.")
    ridge: float = Field(1e-6, gt=0, description="ε, as a share of I_ITF's largest eigenvalue.")
