"""What a model does at each value of the inputs that are constant within each trial.

A run that passes through several doses has exponents that are true of none of them.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from palrnn.analysis.exponents import exponents, stretches
from palrnn.analysis.intervals import Basis, Interval, ensemble_intervals, starts_under
from palrnn.analysis.runs import inputs_for, run_orbit
from palrnn.analysis.scores import mean_and_error
from palrnn.analysis.status import orbit_status, worst_status
from palrnn.data.inputs import channels_of, constant_inputs, grouped_by_condition
from palrnn.data.series import default_labels
from palrnn.data.time_scale import time_scale
from palrnn.model.model import Model
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Trials
from palrnn.support.progress import progress


@dataclass(frozen=True)
class Condition:
    """What the system does at one value of the inputs that are constant within each trial.

    Attributes:
        inputs: The value of each such input, in its own units.
        dynamics: What the system does there, such as `periodic`.
        lyapunov: The leading Lyapunov exponents there.
        lyapunov_se: Their standard errors over the starts of the runs.
        lyapunov_intervals: With an ensemble, each exponent's 95% interval.
    """

    inputs: dict[str, float]
    dynamics: str
    lyapunov: tuple[float, ...]
    lyapunov_se: tuple[float, ...] = ()
    lyapunov_intervals: tuple[Interval, ...] | None = None


def by_condition(model: Model, trials: Trials) -> list[tuple[dict[str, float], Trials]]:
    """The values of the constant inputs in their own units, each with its trials."""
    N, found = model.n_channels, []
    names, constant = (
        model.meta.get("inputs") or default_labels(model.n_inputs),
        constant_inputs(trials, N),
    )
    for own in grouped_by_condition(trials, N):
        values = own[0][0, N:] * model.input_scale + model.input_mean
        # Undoing the scaling leaves a rounding error, and a dose of 0 must read as 0.
        values = np.where(np.abs(values) < 1e-12 * np.asarray(model.input_scale), 0, values)
        named = compress(zip(names, values, strict=True), constant)
        found.append(({name: float(f"{value:.12g}") for name, value in named}, own))
    return found  # type: ignore[return-value]


def conditions(
    model: Model, trials: Trials, settings: DynamicsSettings, dt: float | None, seed: int
) -> tuple[Condition, ...]:
    """`model` is reduced."""
    found, groups, steps = [], by_condition(model, trials), settings.burn_in + settings.steps
    with progress("Running each condition", len(groups)) as advance:
        for values, own in groups:
            inputs, statuses, spectra = (
                inputs_for(model, own, settings.burn_in, settings.steps),
                [],
                [],
            )
            for start in starts_under(model, own, settings.starts, seed):
                orbit = run_orbit(model, start, steps, inputs=inputs)
                growth = stretches(model, orbit, settings.exponents)
                statuses.append(orbit_status(model, orbit, growth[:, 0]))
                spectra.append(exponents(growth[settings.burn_in :], dt))
            intervals = None
            if model.members:
                basis = Basis.of(model, own, time_scale(channels_of(own, model.n_channels)))
                intervals = ensemble_intervals(model, own, dt, seed, basis)
            mean, error = mean_and_error(np.array(spectra))
            found.append(
                Condition(
                    values,
                    worst_status(statuses),
                    mean,
                    error,
                    intervals and intervals[: len(mean)],
                )
            )
            advance(1)
    return tuple(found)


def least_stable(found: tuple[Condition, ...]) -> Condition:
    """The one with the largest exponent, which stands for all where a result has room for one."""
    return max(
        found, key=lambda one: np.nan_to_num(one.lyapunov[:1], nan=-np.inf).max(initial=-np.inf)
    )
