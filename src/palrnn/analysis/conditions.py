"""What a model does at each value of the inputs that are constant within each trial.

A run that passes through several doses has exponents that are true of none of them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from palrnn.analysis.exponents import free_runs, typical_spectra, worst_status
from palrnn.analysis.intervals import Interval, as_intervals, basis_of, ensemble_intervals
from palrnn.analysis.runs import inputs_for, starts_under
from palrnn.analysis.scores import mean_and_error
from palrnn.data.names import natural_order
from palrnn.data.recording import Recording
from palrnn.model.labels import Setting
from palrnn.model.model import Model
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.progress import progress


@dataclass(frozen=True)
class Condition:
    """What the system does at one value of the inputs that are constant within each trial.

    Attributes:
        inputs: The value of each such input, in its own units, or its label.
        dynamics: What the system does there, such as `periodic`.
        lyapunov: The leading Lyapunov exponents there.
        lyapunov_se: Their standard errors over the starts of the runs.
        lyapunov_intervals: With an ensemble, each exponent's 95% interval.
        difference: The largest exponent less that of the first condition, which has None here.
        difference_interval: With an ensemble, its 95% interval.
    """

    inputs: Setting
    dynamics: str
    lyapunov: tuple[float, ...]
    lyapunov_se: tuple[float, ...] = ()
    lyapunov_intervals: tuple[Interval, ...] | None = None
    difference: float | None = None
    difference_interval: Interval | None = None


def by_condition(model: Model, recording: Recording) -> list[tuple[Setting, Recording]]:
    """The values of the constant inputs in their own units, each with its trials."""
    names, shown = model.input_names, recording.constant_inputs
    found = [
        (names.setting(model.inputs_in_own_units(own.inputs[0][0]), shown), own)
        for own in recording.conditions()
    ]
    return sorted((one for one in found if one[0]), key=lambda one: in_order(one[0]))


def in_order(setting: Setting) -> list[Any]:
    return [natural_order(one) if isinstance(one, str) else one for one in setting.values()]


def compared(found: Sequence[Condition]) -> tuple[Condition, ...]:
    """Each with its difference from the first.

    The interval joins those of the two exponents as if their errors were independent, by the method
    of Zou and Donner (2008). An error that both share only makes it wider than it need be.
    """

    def reach(one: Condition) -> tuple[float, float]:
        low, high = one.lyapunov_intervals[0] if one.lyapunov_intervals else (None, None)
        below = math.inf if low is None else max(one.lyapunov[0] - low, 0)
        return below, math.inf if high is None else max(high - one.lyapunov[0], 0)

    def with_difference(one: Condition, first: Condition) -> Condition:
        if not (one.lyapunov and first.lyapunov):
            return one
        one = replace(one, difference=(difference := one.lyapunov[0] - first.lyapunov[0]))
        if not (one.lyapunov_intervals and first.lyapunov_intervals):
            return one
        below, above = np.hypot(reach(one), reach(first)[::-1])
        (ends,) = as_intervals(np.array([difference - below]), np.array([difference + above]))
        return replace(one, difference_interval=ends)

    return (*found[:1], *(with_difference(one, found[0]) for one in found[1:]))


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
    return compared(found)


def least_stable(found: tuple[Condition, ...]) -> Condition:
    """The one with the largest exponent, which stands for all where a result has room for one."""
    return max(
        found, key=lambda one: np.nan_to_num(one.lyapunov[:1], nan=-np.inf).max(initial=-np.inf)
    )
