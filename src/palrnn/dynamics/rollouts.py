"""Letting a model run freely, without noise (its core) or with all of it. In model units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from palrnn.kernels.rollout import run
from palrnn.models.model import Model
from palrnn.support.arrays import Array, Trials
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

Rollout = Literal["core", "stochastic"]
MAX_VALUES = 500_000_000


@dataclass(frozen=True, eq=False)
class Orbit:
    """Outputs (steps, N), NaN once diverged, and the gates (steps, P) that led to each."""

    values: Array
    gates: Array

    @property
    def diverged(self) -> bool:
        return bool(np.isnan(self.values[-1, 0]))


def draw_starts(model: Model, count: int, seed: int, trials: Trials | None = None) -> Array:
    """States (count, M): random rows of `trials` lifted by B, or else draws of the first state."""
    rng = generator("starts", seed)
    if trials is None:
        return rng.multivariate_normal(
            model.init_mean, model.init_cov, count, method="eigh", check_valid="ignore"
        )
    rows = np.concatenate(trials)
    missing = np.isnan(rows).sum(axis=1)
    rows = rng.choice(rows[missing == missing.min()], count)
    rows = np.where(np.isnan(rows), model.observe(model.init_mean), rows)
    return model.force(rows @ model.B, rows)


def run_orbit(
    model: Model, start: Array, steps: int, rollout: Rollout = "core", seed: int = 0
) -> Orbit:
    """The steps after `start`. A stochastic orbit has process, gate and observation noise."""
    if rollout not in ("core", "stochastic"):
        raise InputError(f"unknown rollout {rollout!r}: choose core or stochastic")
    if not 1 <= steps <= (most := MAX_VALUES // (model.n_channels + model.n_gated // 8)):
        raise InputError(f"a rollout of this model takes 1 to {most:,} steps, not {steps:,}")
    start = np.array(start, dtype=np.float64)
    if start.shape != (model.n_latent,):
        raise InputError(f"a start needs {model.n_latent} values, but has shape {start.shape}")
    rng = generator("orbit", seed)
    noisy = rollout == "stochastic"
    values, gates = run(
        model.A,
        np.ascontiguousarray(model.W.T),
        np.atleast_2d(model.drive()),
        model.n_gated,
        start,
        steps,
        model.n_channels,
        np.sqrt(model.Q) if noisy else np.empty(0),
        float(model.gate_noise),
        rng,
    )
    if noisy:
        values += np.sqrt(model.R) * rng.standard_normal(values.shape)
    return Orbit(values, gates)


def core_rollout(
    model: Model, steps: int, seed: int, *, burn_in: int = 1_000, trials: Trials | None = None
) -> Array:
    """Noise-free outputs (steps, N), NaN once diverged. `trials`, if given, supply the start."""
    start = draw_starts(model, 1, seed, trials)[0]
    return run_orbit(model, start, burn_in + steps).values[burn_in:]


def stochastic_rollout(
    model: Model, steps: int, seed: int, *, burn_in: int = 1_000, trials: Trials | None = None
) -> Array:
    """As `core_rollout`, with all noise on: a sample of what the model takes the data to be."""
    start = draw_starts(model, 1, seed, trials)[0]
    return run_orbit(model, start, burn_in + steps, "stochastic", seed).values[burn_in:]
