"""Settings of held-out evidence and forecasts."""

from pydantic import Field

from palrnn.settings.base import MAX_PARTICLES, Settings


class EvidenceSettings(Settings):
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(32, ge=1, description="Most windows, spread evenly over the data.")
    particles: int = Field(32, ge=1, le=MAX_PARTICLES, description="Particles in a filter.")
    repeats: int = Field(4, ge=2, le=10_000, description="Independent filters on each window.")


class ForecastSettings(Settings):
    history: int = Field(100, ge=1, description="Steps filtered before each forecast.")
    horizon: int = Field(200, ge=1, description="Steps to forecast.")
    origins: int = Field(64, ge=1, description="Most forecasts scored, spread over the data.")
    members: int = Field(100, ge=2, le=100_000, description="Runs in an ensemble.")
    level: float = Field(0.9, gt=0, lt=1, description="Nominal coverage of the intervals.")


class BacktestSettings(Settings):
    horizon: int | None = Field(None, ge=1, description="Steps in each forecast.")
    test: float | None = Field(
        None, gt=0, lt=1, description="Share of the data, at the end, that is forecast."
    )
    origins: int = Field(100, ge=2, le=2_000, description="Most forecasts to score.")
    members: int = Field(200, ge=20, le=100_000, description="Runs in each forecast.")
