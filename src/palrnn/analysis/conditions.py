"""What a model does at each value of the inputs that are constant within each trial.

A run that passes through several doses has exponents that are true of none of them.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from palrnn.analysis.exponents import free_runs, typical_spectra, worst_status
from palrnn.analysis.intervals import Interval, basis_of, ensemble_intervals
from palrnn.analysis.runs import inputs_for, starts_under
from palrnn.analysis.scores import mean_and_error
from palrnn.data.recording import Recording
from palrnn.data.series import default_labels
from palrnn.model.model import Model
from palrnn.settings.dynamics import DynamicsSettings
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


def by_condition(model: Model, recording: Recording) -> list[tuple[dict[str, float], Recording]]:
    """The values of the constant inputs in their own units, each with its trials."""
    names, found = model.metadata.inputs or default_labels(model.n_inputs), []
    for own in recording.conditions():
        values = own.inputs[0][0] * model.input_scale + model.input_mean
        # Undoing the scaling leaves a rounding error, and a dose of 0 must read as 0.
        values = np.where(np.abs(values) < 1e-12 * np.asarray(model.input_scale), 0, values)
        named = compress(zip(names, values, strict=True), recording.constant_inputs)
        found.append(({name: float(f"{value:.12g}") for name, value in named}, own))
    return found


def conditions(
    model: Model, recording: Recording, settings: DynamicsSettings, dt: float | None, seed: int
) -> tuple[Condition, ...]:
    found, groups = [], by_condition(model, recording)
    with progress("Running each condition", len(groups)) as advance:
        for values, own in groups:
            starts = starts_under(model, own, settings.starts, seed)
            inputs = inputs_for(own, settings.burn_in, settings.steps)
            runs = [
                run._replace(values=run.values[:0].copy())
                for run in free_runs(model, starts, settings, inputs)
            ]
            mean, error = mean_and_error(typical_spectra(runs) / (dt or 1))
            basis = basis_of(model, own, own.scale) if model.has_refits else None
            intervals = ensemble_intervals(model, own, dt, seed, basis)
            intervals = intervals and intervals[: len(mean)]
            found.append(
                Condition(values, worst_status(run.status for run in runs), mean, error, intervals)
            )
            advance(1)
    return tuple(found)


def least_stable(found: tuple[Condition, ...]) -> Condition:
    """The one with the largest exponent, which stands for all where a result has room for one."""
    return max(
        found, key=lambda one: np.nan_to_num(one.lyapunov[:1], nan=-np.inf).max(initial=-np.inf)
    )
