"""Lyapunov exponents along a free run, and what the run ends up doing.

A run is judged at its end, since transients can be long.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from palrnn.analysis.runs import Orbit, Rollout, Starts, run_orbit
from palrnn.data.recording import Inputs, Recording
from palrnn.data.time_scale import TimeScale
from palrnn.inference.filter import filter_windows
from palrnn.model.dynamics import State, StateSpace
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Array, ByTime, Values
from palrnn.support.seeds import derive_seed

Spectrum = Float[Array, " exponent"]

STATUSES = ("diverged", "fixed point", "periodic", "driven", "chaotic")
"""From worst to best. Under varying inputs, a run that is not chaotic is `driven`."""

STILL_RANGE = 1e-4
CHAOTIC_GROWTH = 3.0
_END_SHARE, _NEUTRAL = 0.1, 1e-9
# Over so many last tenths: the least fall of the log spread, and the last fall over the first.
_SHRINKING_PARTS, _LEAST_FALL, _STEADY = 6, 0.03, 0.6
_TRACKED_ROWS, _SETTLING_ROWS = 20_000, 200
_FEWEST_EXPONENTS, _MOST_EXPONENTS = 3, 20


class FreeRun(NamedTuple):
    """A run after its burn-in. `exponents` are per step, descending, and NaN if it diverged."""

    values: Values
    status: str
    exponents: Spectrum


def free_run(
    model: StateSpace,
    start: State,
    settings: DynamicsSettings,
    inputs: Inputs | None = None,
    rollout: Rollout = "core",
    seed: int = 0,
) -> FreeRun:
    orbit = run_orbit(model, start, settings.burn_in + settings.steps, rollout, seed, inputs)
    growth = stretches(model, orbit, settings.exponents)
    exponents = -np.sort(-growth[settings.burn_in :].mean(axis=0))
    status = orbit_status(model, orbit, growth[:, 0])
    return FreeRun(orbit.values[settings.burn_in :], status, exponents)


def free_runs(
    model: StateSpace,
    starts: Starts,
    settings: DynamicsSettings,
    inputs: Inputs | None = None,
    rollout: Rollout = "core",
    seed: int = 0,
) -> Iterator[FreeRun]:
    for number, start in enumerate(starts):
        yield free_run(model, start, settings, inputs, rollout, derive_seed(seed, number))


def typical_spectra(runs: Sequence[FreeRun]) -> Float[Array, "run exponent"]:
    """The exponents of the runs with the commonest ending, or NaN if any run diverged.

    A mean over runs on two attractors would be true of neither.
    """
    statuses = [run.status for run in runs]
    usual = max(reversed(STATUSES), key=statuses.count)
    return np.array(
        [run.exponents for run in runs if run.status == usual or "diverged" in statuses]
    )


def tracked_exponent(model: StateSpace, recording: Recording, scale: TimeScale) -> float:
    """The largest exponent per step along the filtered recording."""
    windows, own, k = recording.windows(_TRACKED_ROWS, scale), model.dynamics, recording.n_channels
    regions = [
        own.regions(part.means, window[:, k:])[min(len(window) // 8, _SETTLING_ROWS) :]
        for part, window in zip(filter_windows(model, windows), windows, strict=True)
    ]
    return float(own.log_stretches(np.concatenate(regions), 1).mean())


def exponent_count(model: StateSpace) -> int:
    """One for each of the system's states, within limits."""
    return int(np.clip(model.dynamics.dimension, _FEWEST_EXPONENTS, _MOST_EXPONENTS))


def stretches(model: StateSpace, orbit: Orbit, count: int | None) -> Float[Array, "time exponent"]:
    """Each step's log growth of the leading perturbations. By default there is one a channel.

    On a stochastic orbit these follow its sampled gates: how fast two orbits part under one noise.
    """
    usual = int(np.clip(model.sensor.n_observed, _FEWEST_EXPONENTS, _MOST_EXPONENTS))
    count = min(count or usual, model.dynamics.n_states)
    if orbit.diverged:
        return np.full((len(orbit.values), count), np.nan)
    return model.dynamics.log_stretches(orbit.regions, count)


def orbit_status(model: StateSpace, orbit: Orbit, leading_stretch: ByTime) -> str:
    """One of STATUSES. "periodic" includes quasi-periodic motion.

    An orbit is chaotic if perturbations grow by CHAOTIC_GROWTH nats in each of its last two
    tenths. That needs no time unit, and is more than a cycle's changes of speed can give twice.
    """
    if orbit.diverged:
        return "diverged"
    end = max(2, int(_END_SHARE * len(orbit.values)))
    if orbit.is_driven:  # Inputs may allow chaos in any part of the run.
        tenths = np.add.reduceat(leading_stretch, np.arange(0, len(leading_stretch), end))
        is_chaotic = (np.minimum(tenths[1:], tenths[:-1]) > CHAOTIC_GROWTH).any()
        return "chaotic" if is_chaotic else "driven"
    if np.ptp(orbit.values[-end:], axis=0).max() < STILL_RANGE:
        return "fixed point"
    if (orbit.regions[-2 * end :] == orbit.regions[-1]).all():
        # Within one region the map is affine, so its eigenvalues tell where a slow orbit is going.
        radius = np.abs(np.linalg.eigvals(model.dynamics.region_jacobian(orbit.regions[-1]))).max()
        if abs(radius - 1) > _NEUTRAL:
            return "fixed point" if radius < 1 else "diverged"
    growth = min(leading_stretch[-end:].sum(), leading_stretch[-2 * end : -end].sum())
    if growth > CHAOTIC_GROWTH:
        return "chaotic"
    return "fixed point" if growth < 0 and _keeps_shrinking(orbit.values, end) else "periodic"


def _keeps_shrinking(values: Values, part: int) -> bool:
    """As a lightly damped swing does. On the way to a cycle, the shrinking would slow down."""
    if len(values) < _SHRINKING_PARTS * part:
        return False
    parts = values[-_SHRINKING_PARTS * part :].reshape(_SHRINKING_PARTS, part, -1)
    falls = -np.diff(np.log(np.maximum(parts.std(axis=1).max(axis=1), _NEUTRAL)))
    return bool(falls.min() > _LEAST_FALL and falls[-1] > _STEADY * falls[0])


def worst_status(statuses: Iterable[str]) -> str:
    """A model is chaotic only if every start stays so: one collapse shows that it can collapse."""
    return min(statuses, key=STATUSES.index)


def core_statuses(
    model: StateSpace, starts: Starts, steps: int, inputs: Inputs | None = None
) -> list[str]:
    orbits = (run_orbit(model, start, steps, inputs=inputs) for start in starts)
    return [orbit_status(model, orbit, stretches(model, orbit, 1)[:, 0]) for orbit in orbits]
