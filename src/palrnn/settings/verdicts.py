"""The criteria that verdicts and targets are judged by."""

from pydantic import Field

from palrnn.settings.base import Settings


class VerdictSettings(Settings):
    confidence: float = Field(0.95, gt=0, lt=1, description="Level of the intervals over seeds.")
    least_toy_change: float = Field(
        0.0, ge=0, description="Change that a toy quantity must exceed, least to most gate noise."
    )
    least_gap: float = Field(0.0, ge=0, description="Gap that must be exceeded, in decades.")
    least_switching_gap: float = Field(
        0.01, gt=0, description="The same for its switching part, which is never negative."
    )
    least_evidence_gain: float = Field(
        0.0, ge=0, description="Gain in evidence that must be exceeded, in nats per step."
    )
    d_stsp_margin: float = Field(
        1.1, ge=1, description="D_stsp counts as degraded past this factor, and as kept below it."
    )
    lambda_1_margin: float = Field(
        0.02, ge=0, description="The same for growth in the error of λ₁, per unit time."
    )


class TargetSettings(Settings):
    noisy_from: float = Field(0.3, ge=0, description="σ_obs from which a regime counts as noisy.")
    noisy_d_stsp_ratio: float = Field(0.5, gt=0, description="Largest D_stsp ratio there.")
    quiet_up_to: float = Field(0.1, ge=0, description="Noise level up to which it counts as quiet.")
    quiet_d_stsp: float = Field(0.25, gt=0, description="Largest D_stsp if both noises are quiet.")
    quiet_lambda_1_error: float = Field(
        0.1, gt=0, description="Largest error of λ₁ where σ_proc is quiet."
    )
    lost_chaos_share: float = Field(
        0.05, gt=0, le=1, description="Bound on the share of chaotic models that lose chaos."
    )
    seconds: float = Field(60.0, gt=0, description="Most CPU seconds per model.")
    resamples: int = Field(2000, ge=100, le=10**6, description="Bootstrap resamples of the seeds.")
