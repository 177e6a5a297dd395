"""Settings of guarded fine-tuning."""

from pydantic import Field

from palrnn.settings.base import Settings


class GuardedSettings(Settings):
    steps: int = Field(600, ge=1, description="Gradient steps.")
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(16, ge=1, description="Training windows in one step.")
    rollout: int = Field(50_000, ge=100, description="Steps in each rollout of the guard.")
