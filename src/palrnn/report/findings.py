"""Everything that a report says about a model and its data, in model units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from jaxtyping import Float

from palrnn.analysis.evaluation import Evaluation, evaluation
from palrnn.analysis.regions import Regions, visited_regions
from palrnn.analysis.runs import free_values
from palrnn.analysis.warning import ResultWarning
from palrnn.data.gaps import bridged
from palrnn.data.pairing import Pairing
from palrnn.data.windows import Windows, choose_length
from palrnn.inference.calibrated import calibrated_forecast
from palrnn.inference.forecast import (
    forecast_band,
)
from palrnn.inference.levelling import without_baseline
from palrnn.inference.process_noise import widened
from palrnn.model.model import Model
from palrnn.paper.curvature.traces import Curvature, estimate_curvature
from palrnn.paper.data_evidence import DataEvidence, compared_evidence
from palrnn.paper.filters.diagnostics import FilterDiagnostics, filter_diagnostics
from palrnn.results.backtest import Backtest
from palrnn.results.result import Result
from palrnn.results.sensor import sensor_words
from palrnn.settings.data import DEFAULT_TAU
from palrnn.settings.evidence import ForecastSettings
from palrnn.settings.report import ReportSettings
from palrnn.support.arrays import Array, Trials, Values, WindowStack
from palrnn.support.errors import InputError

Part = TypeVar("Part")
Parts = Mapping[str, Callable[[], Result]]
"""Results that the page shows as they show themselves, by the name of their section."""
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
    sensor: tuple[str, ...]
    trials: Trials
    dt: float | None
    time_unit: str
    period: float
    tau: int
    settings: ReportSettings
    generated: Values
    noise_free: Values
    regions: Regions | None
    parts: dict[str, Result]
    window: Values
    filtered: FilterDiagnostics
    evidence: DataEvidence
    dynamics: Evaluation | None
    example: ExampleForecast
    backtest: Backtest | None
    curvature: Curvature | None
    skipped: dict[str, str]
    warnings: list[ResultWarning]

    @property
    def time_label(self) -> str:
        if not self.dt:
            return "steps"
        return self.time_unit or "the recording's units"


def examine(
    pair: Pairing,
    backtest: Callable[[], Backtest],
    settings: ReportSettings,
    seed: int,
    parts: Parts,
) -> Findings:
    skipped: dict[str, str] = {}

    def attempt(part: str, compute: Callable[[], Part]) -> Part | None:
        try:
            return compute()
        except InputError as error:
            skipped[part] = str(error)
            return None

    model, recording = pair.model.reduced(), pair.recording
    trials, scale, tau = recording.rows, recording.scale, model.metadata.tau or DEFAULT_TAU
    ahead = _suited(settings.forecast, trials, scale.period)
    window = _fullest(Windows(trials, ahead.history + ahead.horizon).tile())
    lengths = settings.dynamics.oversampled(scale.oversampling)
    settings, steps, burn_in = (
        settings.model_copy(update={"dynamics": lengths}),
        lengths.steps,
        lengths.burn_in,
    )
    (tracking,), level = widened(model, recording), without_baseline(model, recording).values

    tiles = Windows(pair.channels.rows, settings.evidence.window).tile(settings.evidence.windows)
    evidence = compared_evidence(pair, tiles, settings.evidence, seed)
    scored = attempt("long-run scores", lambda: evaluation(pair, lengths, None, seed))
    visited = visited_regions(model, steps, seed, burn_in=burn_in, recording=recording)
    return Findings(
        model=model,
        sensor=sensor_words(pair.model),
        trials=list(map(bridged, level)) if model.metadata.substeps else level,
        dt=pair.dt,
        time_unit=pair.time_unit,
        period=scale.period,
        tau=tau,
        settings=settings,
        generated=free_values(
            model, steps, seed, "stochastic", burn_in=burn_in, recording=recording
        ),
        noise_free=visited.values,
        regions=None if model.factors else visited,
        parts={name: one for name, part in parts.items() if (one := attempt(name, part))},
        window=window[:, : model.n_channels],
        filtered=filter_diagnostics(tracking, window, settings.evidence.particles, seed),
        evidence=evidence,
        dynamics=scored,
        example=_example(model, window, ahead, seed),
        backtest=attempt("forecast scores", backtest),
        curvature=attempt(
            "curvature",
            lambda: estimate_curvature([model], trials, [tau], settings.curvature, seeds=[seed])[0],
        ),
        skipped=skipped,
        warnings=[*(scored.warnings if scored else ()), *evidence.warnings],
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
    (history, future), channels = np.split(window, [wanted.history]), model.n_channels
    future, inputs = np.hsplit(future, [channels])
    ensemble = calibrated_forecast(model, history, inputs, wanted.members, seed)[0]
    return ExampleForecast(history[:, :channels], future, forecast_band(ensemble, wanted.level))
