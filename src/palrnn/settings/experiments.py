"""Settings of the toy, the showcase and the three checks of the estimators."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from palrnn.settings.base import MAX_PARTICLES, Settings

_Particles = Annotated[int, Field(ge=1, le=MAX_PARTICLES)]
_Paths = Annotated[int, Field(ge=3, le=100_000)]


class ToySettings(Settings):
    gate_noises: list[PositiveFloat] = Field(
        [0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0], min_length=2, description="Values of σ_g."
    )
    seeds: int = Field(20, ge=1, le=10_000, description="Series at each value.")
    steps: int = Field(2000, ge=10, le=10**7, description="Length of a series.")
    coefficients: tuple[float, float] = Field((0.9, 0.6), description="a₀ and a₁.")
    noise: float = Field(0.15, gt=0, description="Standard deviation of the innovations.")


class ShowcaseSettings(Settings):
    window: int = Field(200, ge=2, description="Steps in the window of Figure 3.")
    particles: _Particles = Field(128, description="Particles in its filter.")
    orbit_steps: int = Field(4000, ge=10, le=10**6, description="Steps in an orbit of Figure 5.")


class LouisCheckSettings(Settings):
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(1, ge=1, description="Test windows.")
    particles: list[_Particles] = Field([1, 4, 16], min_length=1, description="Filter sizes.")
    paths: list[_Paths] = Field([8, 32, 128], min_length=1, description="Numbers of gate paths.")
    repeats: int = Field(6, ge=2, description="Repeats of each estimate at full size.")
    tiny_repeats: int = Field(40, ge=2, description="Repeats on the tiny model.")
    directions: int = Field(3, ge=1, description="Random directions at full size.")


class ControlSettings(Settings):
    updates: int | None = Field(
        None, ge=1, le=10**8, description="Optimiser steps; by default those of `training`."
    )


class GapSweepSettings(Settings):
    gate_noises: list[PositiveFloat] = Field(
        [0.005, 0.02, 0.05, 0.1, 0.2], min_length=1, description="Values of σ_g."
    )
    q_scales: list[PositiveFloat] = Field(
        [0.01, 0.1, 1.0, 10.0], min_length=1, description="Factors on the observed units' Q."
    )


class FilterComparisonSettings(Settings):
    window: int = Field(200, ge=2, description="Steps in a window.")
    windows: int = Field(8, ge=1, description="Test windows.")
    particles: list[_Particles] = Field([8, 32, 128], min_length=1, description="Filter sizes.")
    repeats: int = Field(4, ge=2, description="Independent filters on each window.")
