"""Settings of one attempt of the forecast fit."""

from pydantic import Field

from palrnn.settings.base import Settings


class ForecastFitSettings(Settings):
    horizon: int = Field(ge=1, description="Steps in the free run of a window.")
    history: int = Field(ge=1, description="Rows that the encoder reads.")
    states: int = Field(8, ge=1, description="States, with the channels as the first.")
    gates: int = Field(64, ge=1, description="Rounded gates of the dynamics and of the encoder.")
    step: float = Field(0.5, gt=0, description="Usual size of a step, in which V is learned.")
    softness: float = Field(0.1, gt=0, description="Errors below this count by their square.")
    updates: int = Field(3_000, ge=1, description="Steps of the optimiser.")
    rate: float = Field(0.01, gt=0, description="Learning rate, which falls linearly to 0.")
