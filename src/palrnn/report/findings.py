"""Everything that a report says about a model and its data, in model units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from jaxtyping import Float

from palrnn.analysis.regions import FixedPoint, Regions, fixed_points, visited_regions
from palrnn.analysis.runs import stochastic_rollout
from palrnn.analysis.warning import Caution
from palrnn.data.inputs import channels_of
from palrnn.data.pairing import Pairing
from palrnn.data.windows import Windows, choose_length
from palrnn.inference.forecast import ForecastScores, forecast, forecast_band, score_forecasts
from palrnn.inference.process_noise import widened
from palrnn.model.model import Model
from palrnn.paper.curvature.traces import Curvature, estimate_curvature
from palrnn.paper.evaluation import Evaluation, compared_evidence, evaluation
from palrnn.paper.filters.diagnostics import FilterDiagnostics, filter_diagnostics
from palrnn.paper.held_out import DataEvidence
from palrnn.settings.data import DEFAULT_TAU
from palrnn.settings.evidence import ForecastSettings
from palrnn.settings.report import ReportSettings
from palrnn.support.arrays import Array, Trials, Values, WindowStack
from palrnn.support.errors import InputError

Result = TypeVar("Result")
_PERIODS_AHEAD, _FEWEST_AHEAD, _MOST_AHEAD = 3, 12, 2_000


@dataclass(frozen=True, eq=False)
class ExampleForecast:
    """`band` is (3, horizon, N): the interval's lower end, the median and its upper end."""

    history: Values
    future: Float[Array, "horizon channel"]
    band: Float[Array, "3 horizon channel"]


@dataclass(frozen=True, eq=False)
class Findings:
    """A part that the data were too few for is None, with the reason in `skipped`."""

    model: Model
    trials: Trials
    dt: float | None
    time_unit: str
    period: float
    tau: int
    settings: ReportSettings
    generated: Values
    regions: Regions
    fixed_points: list[FixedPoint]
    window: Values
    filtered: FilterDiagnostics
    evidence: DataEvidence
    dynamics: Evaluation | None
    example: ExampleForecast
    forecasts: ForecastScores | None
    curvature: Curvature | None
    skipped: dict[str, str]
    cautions: list[Caution]

    @property
    def time_label(self) -> str:
        if not self.dt:
            return "steps"
        return self.time_unit or "the recording's units"


def examine(pair: Pairing, settings: ReportSettings, seed: int) -> Findings:
    skipped: dict[str, str] = {}

    def attempt(part: str, compute: Callable[[], Result]) -> Result | None:
        try:
            return compute()
        except InputError as error:
            skipped[part] = str(error)
            return None

    model, trials, period = pair.reduced, pair.trials, pair.scale.period
    tau = int(model.meta.get("tau", DEFAULT_TAU))
    ahead = _suited(settings.forecast, trials, period)
    window = _fullest(Windows(trials, ahead.history + ahead.horizon).tile())
    settings = settings.model_copy(
        update={"dynamics": settings.dynamics.oversampled(pair.scale.oversampling)}
    )
    tracking = widened(model, trials)
    steps, burn_in = settings.dynamics.steps, settings.dynamics.burn_in
    regions = visited_regions(model, steps, seed, burn_in=burn_in, trials=trials)
    tiles = Windows(pair.whole, settings.evidence.window).tile(settings.evidence.windows)
    evidence, noted = compared_evidence(pair, tiles, settings.evidence, seed, "cpu")
    scored = attempt("long-run scores", lambda: evaluation(pair, settings.dynamics, None, seed))
    return Findings(
        model=model,
        trials=channels_of(trials, model.n_channels),
        dt=pair.dt,
        time_unit=pair.time_unit,
        period=period,
        tau=tau,
        settings=settings,
        generated=stochastic_rollout(model, steps, seed, burn_in=burn_in, trials=trials),
        regions=regions,
        fixed_points=fixed_points(model, regions.patterns),
        window=window[:, : model.n_channels],
        filtered=filter_diagnostics(tracking, window, settings.evidence.particles, seed),
        evidence=evidence,
        dynamics=scored[0] if scored else None,
        example=_example(tracking, window, ahead, seed),
        forecasts=attempt(
            "forecast scores", lambda: score_forecasts(tracking, trials, ahead, seed)
        ),
        curvature=attempt(
            "curvature",
            lambda: estimate_curvature([model], trials, [tau], settings.curvature, seeds=[seed])[0],
        ),
        skipped=skipped,
        cautions=[*(scored[1] if scored else ()), *noted],
    )


def _suited(wanted: ForecastSettings, trials: Trials, period: float) -> ForecastSettings:
    """History and horizon of a few periods each, shrunk alike if the trials cannot hold both."""
    span = int(np.clip(_PERIODS_AHEAD * period, _FEWEST_AHEAD, _MOST_AHEAD))
    history = max(span, wanted.history)
    length = choose_length(trials, history + span)
    history = max(1, length * history // (history + span))
    return wanted.model_copy(update={"history": history, "horizon": length - history})


def _fullest(windows: WindowStack) -> Values:
    """The first window with the fewest gaps: chosen without a look at the model."""
    return windows[np.isnan(windows).sum(axis=(1, 2)).argmin()]


def _example(model: Model, window: Values, wanted: ForecastSettings, seed: int) -> ExampleForecast:
    history, future = np.split(window, [wanted.history])
    future, inputs = np.hsplit(future, [model.n_channels])
    ensemble = forecast(model, history, len(future), wanted.members, seed, inputs)
    return ExampleForecast(
        history[:, : model.n_channels], future, forecast_band(ensemble, wanted.level)
    )
