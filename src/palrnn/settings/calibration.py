"""Settings of the noise calibration."""

from pydantic import Field

from palrnn.settings.base import Settings


class CalibrationSettings(Settings):
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(8, ge=1, description="Training windows in one step.")
    validation_windows: int = Field(32, ge=1, description="Windows that decide when to stop.")
    max_steps: int = Field(200, ge=1, description="Most Adam steps.")
    rate: float = Field(0.2, gt=0, description="Adam's first rate on log Q and log R.")
    floor: float = Field(1e-6, gt=0, description="Least variance in Q and R, in model units.")
