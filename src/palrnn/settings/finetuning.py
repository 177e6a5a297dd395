"""Settings of the methods that fit a trained model to the evidence."""

from typing import Literal, Self

from pydantic import Field

from palrnn.settings.base import MAX_PARTICLES, Settings, extension, section


class CalibrationSettings(Settings):
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(8, ge=1, description="Training windows in one step.")
    validation_windows: int = Field(32, ge=1, description="Windows that decide when to stop.")
    max_steps: int = Field(200, ge=1, description="Most Adam steps.")
    rate: float = Field(0.2, gt=0, description="Adam's first rate on log Q and log R.")
    floor: float = Field(1e-6, gt=0, description="Least variance in Q and R, in model units.")


class SAEMSettings(Settings):
    iterations: int = Field(40, ge=1, description="EM iterations.")
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(8, ge=1, description="Training windows in one iteration.")
    particles: int = Field(8, ge=1, le=MAX_PARTICLES, description="Particles in a filter.")
    smoother: Literal["matched", "exact"] = extension(
        "matched",
        description="`matched` draws states from moment-matched beliefs. `exact` draws the gates' "
        "utilities too and matches nothing, but needs more particles.",
    )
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
    hidden_noise: float | None = Field(
        1e-6,
        gt=0,
        description="The hidden units' Q is lowered to this step by step, so that the model keeps "
        "its pace without noise; unset, it is fitted like the rest.",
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


class MethodSections(Settings):
    """The part of a study's config that holds each method's settings, under the method's kind."""

    calibration: CalibrationSettings = section(CalibrationSettings, "Calibration of Q and R.")
    saem: SAEMSettings = section(SAEMSettings, "Fine-tuning by particle SAEM.")
    guarded: GuardedSettings = section(GuardedSettings, "Guarded fine-tuning.")
