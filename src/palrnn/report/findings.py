"""Everything that a report says about a model and its data, in model units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from jaxtyping import Float

from palrnn.dynamics.regions import FixedPoint, Regions, fixed_points, visited_regions
from palrnn.dynamics.rollouts import stochastic_rollout
from palrnn.dynamics.scores import Dynamics, score_against_data
from palrnn.geometry.curvature import Curvature, estimate_curvature
from palrnn.inference.diagnostics import FilterDiagnostics, filter_diagnostics
from palrnn.inference.evidence import Evidence, estimate_evidence
from palrnn.inference.forecast import ForecastScores, forecast, forecast_band, score_forecasts
from palrnn.models.model import Model
from palrnn.recordings.driving import channels_of
from palrnn.recordings.windows import Windows, choose_length
from palrnn.settings.data import DEFAULT_TAU
from palrnn.settings.evidence import ForecastSettings
from palrnn.settings.report import ReportSettings
from palrnn.support.arrays import Array, Trials, Values, WindowStack
from palrnn.support.errors import InputError

Result = TypeVar("Result")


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
    tau: int
    settings: ReportSettings
    generated: Values
    regions: Regions
    fixed_points: list[FixedPoint]
    window: Values
    filtered: FilterDiagnostics
    evidence: Evidence
    dynamics: Dynamics | None
    example: ExampleForecast
    forecasts: ForecastScores | None
    curvature: Curvature | None
    skipped: dict[str, str]


def examine(
    model: Model, trials: Trials, settings: ReportSettings, *, dt: float | None, seed: int
) -> Findings:
    skipped: dict[str, str] = {}

    def attempt(part: str, compute: Callable[[], Result]) -> Result | None:
        try:
            return compute()
        except InputError as error:
            skipped[part] = str(error)
            return None

    tau = int(model.meta.get("tau", DEFAULT_TAU))
    window = _fullest(Windows(trials, settings.evidence.window).tile())
    ahead = _fit_to_trials(settings.forecast, trials)
    steps, burn_in = settings.dynamics.steps, settings.dynamics.burn_in
    regions = visited_regions(model, steps, seed, burn_in=burn_in, trials=trials)
    return Findings(
        model=model,
        trials=channels_of(trials, model.n_channels),
        dt=dt,
        tau=tau,
        settings=settings,
        generated=stochastic_rollout(model, steps, seed, burn_in=burn_in, trials=trials),
        regions=regions,
        fixed_points=fixed_points(model, regions.patterns),
        window=window[:, : model.n_channels],
        filtered=filter_diagnostics(model, window, settings.evidence.particles, seed),
        evidence=estimate_evidence([model], trials, settings.evidence, seeds=[seed])[0],
        dynamics=attempt(
            "long-run scores",
            lambda: score_against_data(model, trials, settings.dynamics, dt=dt, seed=seed),
        ),
        example=_example(model, trials, ahead, seed),
        forecasts=attempt("forecast scores", lambda: score_forecasts(model, trials, ahead, seed)),
        curvature=attempt(
            "curvature",
            lambda: estimate_curvature([model], trials, [tau], settings.curvature, seeds=[seed])[0],
        ),
        skipped=skipped,
    )


def _fit_to_trials(wanted: ForecastSettings, trials: Trials) -> ForecastSettings:
    """History and horizon, shrunk alike if the trials cannot hold both."""
    total = wanted.history + wanted.horizon
    length = choose_length(trials, total)
    history = max(1, length * wanted.history // total)
    return wanted.model_copy(update={"history": history, "horizon": length - history})


def _fullest(windows: WindowStack) -> Values:
    """The first window with the fewest gaps: chosen without a look at the model."""
    return windows[np.isnan(windows).sum(axis=(1, 2)).argmin()]


def _example(model: Model, trials: Trials, wanted: ForecastSettings, seed: int) -> ExampleForecast:
    window = _fullest(Windows(trials, wanted.history + wanted.horizon).tile())
    history, future = np.split(window, [wanted.history])
    future, inputs = np.hsplit(future, [model.n_channels])
    ensemble = forecast(model, history, len(future), wanted.members, seed, inputs)
    return ExampleForecast(
        history[:, : model.n_channels], future, forecast_band(ensemble, wanted.level)
    )
