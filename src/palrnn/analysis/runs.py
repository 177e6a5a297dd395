"""Letting a model run freely, without noise (its core) or with all of it. In model units."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float, Shaped

from palrnn.analysis.factored import free_run
from palrnn.data.inputs import Inputs, recorded_inputs
from palrnn.kernels.rollout import run
from palrnn.model.model import Model
from palrnn.model.twin import lift
from palrnn.support.arrays import Array, ByLatent, Trials, Values
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

Rollout = Literal["core", "stochastic"]
MAX_VALUES = 500_000_000
# Runs from one stored start differ by this much at first, so that chaos makes them independent.
_JITTER = 1e-3
_NEAR_THE_DATA = 30.0  # Standard deviations.
_CANDIDATES, _TRIAL_STEPS = 16, 1_000


@dataclass(frozen=True, eq=False)
class Orbit:
    """Outputs (steps, N), NaN once diverged, and the gates (steps, P) that led to each.

    With factors, `gates` holds each rounded gate's level: how many of its ReLUs are open, and
    `states` holds their few states and not the twin's units. An orbit `is_driven` if its inputs
    vary.
    """

    values: Values
    gates: Shaped[Array, "time gate"]
    states: Float[Array, "time state"] | None = None
    is_driven: bool = False

    @property
    def diverged(self) -> bool:
        return bool(np.isnan(self.values[-1, 0]))


def draw_starts(
    model: Model, count: int, seed: int, trials: Trials | None = None
) -> Float[Array, "start latent"]:
    """States (count, M): random rows of `trials` lifted by B, or else draws of the first state.

    Factors that hold states on their attractor start from those.
    """
    rng, factors = generator("starts", seed), model.factors
    if factors and len(factors.starts):
        chosen = np.resize(rng.permutation(factors.starts), (count, factors.n_states))
        return lift(factors, rng.normal(chosen, _JITTER))
    if factors and trials is None:
        law = factors.init_mean, factors.init_cov
        return lift(factors, rng.multivariate_normal(*law, count, check_valid="ignore"))
    if trials is None:
        return rng.multivariate_normal(
            model.init_mean, model.init_cov, count, method="eigh", check_valid="ignore"
        )
    rows = np.concatenate(trials)[:, : model.n_channels]
    missing = np.isnan(rows).sum(axis=1)
    rows = rng.choice(rows[missing == missing.min()], count)
    rows = np.where(np.isnan(rows), model.observe(model.init_mean), rows)
    if factors:
        hidden = np.tile(factors.init_mean[model.n_channels :], (count, 1))
        return lift(factors, np.c_[rows, hidden])
    return model.force(rows @ model.B, rows)


def bounded_starts(
    model: Model, candidates: Float[Array, "start latent"], count: int, inputs: Inputs | None
) -> Float[Array, "start latent"]:
    """The first `count` candidates whose runs stay near the data, or if none does, the first."""
    steps = _TRIAL_STEPS if inputs is None else len(inputs)
    centre, variances = model.observe(model.init_mean), model.observe(np.diag(model.init_cov))

    def stays(start: ByLatent) -> bool:
        away = run_orbit(model, start, steps, inputs=inputs).values - centre
        return bool((np.abs(away) < _NEAR_THE_DATA * np.sqrt(1 + variances)).all())

    kept = list(islice(filter(stays, candidates), count))
    return np.resize(kept or candidates, (count, model.n_latent))


def start_in_basin(model: Model, seed: int, held: Float[Array, " input"] | None = None) -> ByLatent:
    """A start from which the model reaches its attractor while any inputs are `held`.

    A random draw may lie outside the basin, and so may a state that was seen under other inputs.
    """
    candidates = np.r_[draw_starts(model, _CANDIDATES, seed), model.init_mean[None]]
    inputs = None if held is None else np.tile(held, (_TRIAL_STEPS, 1))
    return bounded_starts(model, candidates, 1, inputs)[0]


def run_orbit(
    model: Model,
    start: ByLatent,
    steps: int,
    rollout: Rollout = "core",
    seed: int = 0,
    inputs: Inputs | None = None,
    keep_states: bool = False,
) -> Orbit:
    """The steps after `start`. A stochastic orbit has process, gate and observation noise.

    A model with inputs takes a row of them for each step, or else has them held at their mean.
    """
    if rollout not in ("core", "stochastic"):
        raise InputError(f"unknown rollout {rollout!r}: choose core or stochastic")
    factors = model.factors
    kept, gated = model.n_latent if keep_states else model.n_channels, model.n_gated
    if factors:
        kept, gated = factors.n_states, factors.n_gates
    if not 1 <= steps <= (most := MAX_VALUES // (kept + gated // 8)):
        raise InputError(f"a rollout of this model takes 1 to {most:,} steps, not {steps:,}")
    start = np.array(start, dtype=np.float64)
    if start.shape != (model.n_latent,):
        raise InputError(f"a start needs {model.n_latent} values, but has shape {start.shape}")
    rng = generator("orbit", seed)
    noisy = rollout == "stochastic"
    inputs = np.zeros((steps, model.n_inputs)) if inputs is None else inputs
    if factors:
        orbit = free_run(factors, start[:kept], steps, rng if noisy else None, inputs)
        states, gates = orbit.states, orbit.levels
    else:
        states, gates = _run_units(model, start, inputs, kept, noisy, rng)
    values = np.array(model.observe(states), order="C", copy=keep_states or None)
    if noisy:
        values += np.sqrt(model.R) * rng.standard_normal(values.shape)
    return Orbit(values, gates, states if keep_states else None, bool(np.ptp(inputs, axis=0).any()))


def inputs_for(
    model: Model, trials: Trials | None, burn_in: int, steps: int, first: int = 0
) -> Inputs | None:
    """The trials' inputs, such that after its burn-in a run is in step with their row `first`."""
    return recorded_inputs(trials, model.n_channels, burn_in + steps, first - burn_in - 1)


def region_jacobian(model: Model, gates: Shaped[Array, " gate"]) -> Float[Array, "state state"]:
    """The Jacobian in the region that a row of `Orbit.gates` names. Factors give it in d states."""
    if model.factors:
        return model.factors.jacobian_for(gates / model.factors.pieces)
    return model.jacobian(gates)


def _run_units(
    model: Model, start: ByLatent, inputs: Inputs, kept: int, noisy: bool, rng: np.random.Generator
) -> tuple[Values, Bool[Array, "time gate"]]:
    return run(
        model.A,
        np.ascontiguousarray(model.W.T),
        np.atleast_2d(model.drive(inputs)),
        model.n_gated,
        start,
        len(inputs),
        kept,
        np.sqrt(model.Q) if noisy else np.empty(0),
        float(model.gate_noise),
        rng,
    )


def core_rollout(
    model: Model, steps: int, seed: int, *, burn_in: int = 1_000, trials: Trials | None = None
) -> Values:
    """Noise-free outputs (steps, N), NaN once diverged. `trials` may give the start and inputs."""
    start = draw_starts(model, 1, seed, trials)[0]
    inputs = inputs_for(model, trials, burn_in, steps)
    return run_orbit(model, start, burn_in + steps, inputs=inputs).values[burn_in:]


def stochastic_rollout(
    model: Model, steps: int, seed: int, *, burn_in: int = 1_000, trials: Trials | None = None
) -> Values:
    """As `core_rollout`, with all noise on: a sample of what the model takes the data to be."""
    start = draw_starts(model, 1, seed, trials)[0]
    inputs = inputs_for(model, trials, burn_in, steps)
    return run_orbit(model, start, burn_in + steps, "stochastic", seed, inputs).values[burn_in:]
