"""A model's scores on a recording, each beside its baselines, with their cautions."""

from dataclasses import dataclass, replace

import numpy as np

from palrnn.analysis import checks, warning
from palrnn.analysis.conditions import Condition, conditions, least_stable
from palrnn.analysis.intervals import ensemble_intervals
from palrnn.analysis.literature import Literature, as_published
from palrnn.analysis.long_runs import LongRuns, long_runs
from palrnn.analysis.warning import Caution
from palrnn.data.inputs import channels_of
from palrnn.data.pairing import Pairing
from palrnn.inference.baselines import Prediction, linear_evidence, prediction_errors
from palrnn.inference.process_noise import widened
from palrnn.paper.held_out import DataEvidence, as_components, evidence_by_window
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence import EvidenceSettings
from palrnn.support.arrays import WindowStack

FLOW_HORIZON, MAP_HORIZON = 20, 1
_ENOUGH_WINDOWS, _CLEAR_GAIN = 5, 0.005
_CLEARLY_NEARER = 0.5
_ONLY_STARTS = (
    "Standard errors cover the choice of starts or windows, and not the error of the fit, which is "
    "larger. `fit --ensemble` adds intervals for the exponents that cover it."
)
_WITH_ENSEMBLE = (
    "Standard errors cover the choice of starts or windows. `lyapunov_intervals` are 95% intervals "
    "that cover the data, the fit and the model's size."
)


@dataclass(frozen=True)
class Evaluation(LongRuns):
    """The result of `evaluate`. It has the attributes of `LongRuns` and `Dynamics` too.

    Attributes:
        lyapunov_intervals: For a model with an ensemble, each exponent's 95% interval. An end
            that the data cannot bound is None.
        prediction: The error of predictions some steps ahead, beside its baselines.
        literature: The distances by the estimators of published work.
        covers: What the standard errors and intervals take into account, in words.
        warnings: What is wrong, and what to try.
        conditions: The result at each value of the inputs that are constant within each trial.
            The exponents above are then those of the condition with the largest one.
    """

    lyapunov_intervals: tuple[tuple[float | None, float | None], ...] | None
    prediction: Prediction
    literature: Literature
    covers: str
    warnings: tuple[str, ...] = ()
    conditions: tuple[Condition, ...] = ()


def evaluation(
    pair: Pairing, settings: DynamicsSettings, horizon: int | None, seed: int
) -> tuple[Evaluation, list[Caution]]:
    model, trials, units = pair.reduced, pair.trials, checks.about_units(pair)
    settings = settings.oversampled(pair.scale.oversampling)
    # Data in other units would start every run far from the attractor.
    runs = long_runs(model, trials, settings, dt=pair.dt, seed=seed, own_starts=bool(units))
    horizon = horizon or (MAP_HORIZON if pair.scale.is_map else pair.scale.rows(FLOW_HORIZON))
    found = [*checks.about_data(pair)]
    if not checks.is_too_short(found):
        found += checks.about_floors(runs, channels_of(trials, model.n_channels))
    if each := conditions(model, trials, settings, pair.dt, seed):
        first = least_stable(each)
        runs = replace(runs, lyapunov=first.lyapunov, lyapunov_se=first.lyapunov_se)
        intervals = first.lyapunov_intervals
    else:
        intervals = ensemble_intervals(model, trials, pair.dt, seed)
    result = Evaluation(
        **vars(runs),
        lyapunov_intervals=intervals and intervals[: len(runs.lyapunov)],
        prediction=prediction_errors(widened(model, trials), trials, horizon, pair.scale),
        literature=as_published(model, trials, settings, seed),
        covers=_WITH_ENSEMBLE if intervals else _ONLY_STARTS,
        conditions=each,
    )
    return result, units or [*checks.about_runs(runs), *found]


def compared_evidence(
    pair: Pairing, tiles: WindowStack, settings: EvidenceSettings, seed: int, device: str
) -> tuple[DataEvidence, list[Caution]]:
    """`tiles` are cut from `pair.whole`."""
    own, by_window = evidence_by_window(pair.model, tiles, settings, seed, device)
    reduced, shifts = as_components(pair.model, tiles)
    linear = linear_evidence(pair.trials, pair.reduced.n_channels, reduced) - shifts
    found = [*checks.about_data(pair)]
    # The median, since one unlikely first state can outweigh all other windows.
    gains_little = len(tiles) >= _ENOUGH_WINDOWS and np.median(by_window - linear) < _CLEAR_GAIN
    if gains_little and not _predicts_further(pair):
        found.append(warning.only_linear())
    result = replace(own, linear_evidence_per_step=float(linear.mean()))
    return result, checks.about_units(pair) or found


def _predicts_further(pair: Pairing) -> bool:
    """Whether the model clearly beats an autoregression a correlation time ahead.

    An autoregression predicts the next row of any smooth and clean recording almost exactly.
    """
    horizon = MAP_HORIZON if pair.scale.is_map else round(pair.scale.correlation_time)
    errors = prediction_errors(widened(pair.reduced, pair.trials), pair.trials, horizon, pair.scale)
    return errors.model < _CLEARLY_NEARER * errors.linear
