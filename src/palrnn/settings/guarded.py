"""Settings of guarded fine-tuning."""

from pydantic import Field

from palrnn.settings.base import Settings


class GuardedSettings(Settings):
    steps: int = Field(1000, ge=1, description="Gradient steps.")
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(8, ge=1, description="Training windows in one step.")
    validation_windows: int = Field(64, ge=1, description="Windows that rank the checkpoints.")
    rate: float = Field(1e-2, gt=0, description="Peak rate on W and h; it decays as a cosine.")
    noise_rate: float = Field(0.03, gt=0, description="Peak rate on log Q; log R gets a third.")
    trust: float = Field(
        0.002, gt=0, description="Most that one step may change the predictions: KL a time step."
    )
    gate_noise: float | None = Field(
        0.01, gt=0, description="σ_g is lowered to this; unset, it stays as it is."
    )
    trap_penalty: float = Field(
        0.1, ge=0, description="Nats a step for each unit of −log(radius) of a stable fixed point."
    )
    floor: float = Field(1e-6, gt=0, description="Least variance in Q and R, in model units.")
    precondition: bool = Field(True, description="Step in the eigenbasis of the Fisher factors.")
    average: bool = Field(True, description="Take checkpoints from a running mean of the weights.")
    guard: bool = Field(True, description="Refuse checkpoints whose long rollouts got worse.")
    checkpoints: int = Field(16, ge=1, le=1000, description="Checkpoints to choose among.")
    starts: int = Field(8, ge=1, le=1000, description="Rollouts that the guard runs on each.")
    rollout: int = Field(100_000, ge=100, le=10**7, description="Steps in each of them.")
