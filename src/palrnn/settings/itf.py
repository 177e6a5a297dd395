"""Settings of training by identity teacher forcing."""

from typing import Self

from pydantic import Field, model_validator

from palrnn.settings.base import MAX_LATENT, Settings, extension


class ITFSettings(Settings):
    latent: int = Field(30, ge=1, le=MAX_LATENT, description="Latent units, M.")
    gated: int = Field(10, ge=0, le=MAX_LATENT, description="Latent units with a ReLU, P.")
    updates: int = Field(100_000, ge=1, le=10**8, description="Optimiser steps.")
    batch: int = Field(16, ge=1, le=1024, description="Windows in one update.")
    steps: int = Field(200, ge=1, le=10_000, description="Predicted steps in a window.")
    first_rate: float = Field(1e-3, gt=0, description="RAdam's learning rate at the start.")
    last_rate: float = Field(1e-5, gt=0, description="The rate that it decays to, exponentially.")
    clip: float = Field(10.0, gt=0, description="Largest gradient norm.")
    gate_noise: float = Field(0.05, gt=0, description="Gate noise of the probabilistic model.")
    optimiser: str = extension(
        "radam",
        description="`radam`, as in the paper, or `soap`, which needs far fewer updates. "
        "With `soap` the rate decays linearly, and `clip` is not used.",
    )
    share: float = extension(
        1.0,
        gt=0,
        le=1,
        description="Share α of the way that forcing moves the state to the data. "
        "A share below 1 with τ = 1 is generalized teacher forcing.",
    )

    @model_validator(mode="after")
    def _gates_fit(self) -> Self:
        if self.gated > self.latent:
            raise ValueError(f"gated ({self.gated}) cannot exceed latent ({self.latent})")
        return self
