"""A model's scores on a recording, each beside its baselines, with their warnings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from palrnn.analysis import checks
from palrnn.analysis.conditions import Condition, conditions, least_stable
from palrnn.analysis.intervals import ensemble_intervals
from palrnn.analysis.judge import Judge
from palrnn.analysis.literature import Literature, as_published
from palrnn.analysis.long_runs import LongRuns, long_runs
from palrnn.analysis.quality import Verdict
from palrnn.analysis.warning import ResultWarning
from palrnn.data.pairing import Pairing
from palrnn.data.recording import Recording
from palrnn.inference.baselines import Prediction, prediction_errors
from palrnn.inference.levelling import without_baseline
from palrnn.inference.process_noise import widened
from palrnn.model.dynamics import StateSpace
from palrnn.settings.dynamics import DynamicsSettings

FLOW_HORIZON, MAP_HORIZON = 20, 1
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
    """The result of `evaluate`. It has the attributes of `LongRuns` and `DynamicsScores` too.

    Attributes:
        lyapunov_intervals: For a model with an ensemble, each exponent's 95% interval. An end
            that the data cannot bound is None.
        prediction: The error of predictions some steps ahead, beside its baselines.
        literature: The distances by the estimators of published work.
        covers: What the standard errors and intervals take into account, in words.
        warnings: What is wrong, and what to try.
        conditions: The result at each value of the inputs that are constant within each trial.
            The exponents above are then those of the condition with the largest one.
        quality: As in a `Fit`, on this recording.
        reason: Why it has that quality, in a sentence.
        long_runs: As in a `Fit`.
        forecasts: As in a `Fit`, on the last quarter of this recording.
        forecast_errors: The squared error there, over that of each baseline.
    """

    lyapunov_intervals: tuple[tuple[float | None, float | None], ...] | None
    prediction: Prediction
    literature: Literature
    covers: str
    warnings: tuple[ResultWarning, ...] = ()
    conditions: tuple[Condition, ...] = ()
    quality: str | None = None
    reason: str = ""
    long_runs: str | None = None
    forecasts: str | None = None
    forecast_errors: Mapping[str, float] = field(default_factory=dict)


def evaluation(
    pair: Pairing, settings: DynamicsSettings, horizon: int | None, seed: int
) -> Evaluation:
    model, recording, units = pair.model, pair.recording, checks.about_units(pair)
    settings = settings.oversampled(recording.scale.oversampling)
    # Data in other units would start every run far from the attractor.
    scores, verdict = judged_runs(model, recording, settings, pair.dt, seed, own_starts=bool(units))
    found = [*checks.about_data(pair)]
    if not checks.is_too_short(found):
        found += checks.about_floors(scores, recording.values)
    if each := conditions(model, recording, settings, pair.dt, seed):
        first = least_stable(each)
        scores = replace(scores, lyapunov=first.lyapunov, lyapunov_se=first.lyapunov_se)
        intervals = first.lyapunov_intervals
    else:
        intervals = ensemble_intervals(model, recording, pair.dt, seed)
    horizon = horizon or (
        MAP_HORIZON if recording.scale.is_map else recording.scale.rows(FLOW_HORIZON)
    )
    return Evaluation(
        **vars(scores),
        lyapunov_intervals=intervals and intervals[: len(scores.lyapunov)],
        prediction=prediction_errors(widened(model, recording)[0], recording, horizon),
        literature=as_published(model, recording, settings, seed),
        covers=_WITH_ENSEMBLE if intervals else _ONLY_STARTS,
        warnings=tuple(units or [*verdict.about_runs, *found]),
        conditions=each,
        **verdict.answers,
    )


def judged_runs(
    model: StateSpace,
    recording: Recording,
    settings: DynamicsSettings,
    dt: float | None,
    seed: int,
    own_starts: bool = False,
) -> tuple[LongRuns, Verdict]:
    """The scores of long runs, and the verdict of the judge that `fit` asks."""
    levelled = without_baseline(model, recording)
    scores, plain = long_runs(model, levelled, settings, dt=dt, seed=seed, own_starts=own_starts)
    is_bounded, noisy = scores.status != "diverged", scores.noisy
    # Driven runs that are scored are all in step, and so too alike to give the judge its floor.
    runs = None if recording.is_driven and is_bounded else plain.runs
    verdict = Judge(recording.first(settings.steps)).judge(model, seed, runs=runs)
    if is_bounded and (lost := noisy.endings.get("diverged")):
        verdict = verdict.with_lost_runs(lost, sum(noisy.endings.values()), noisy.steps)
    return scores, verdict
