"""Ensemble forecasts from a filtered history, and their scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from jaxtyping import Float

from palrnn.data.recording import Inputs, Recording
from palrnn.data.windows import Windows
from palrnn.inference.filter import filter_windows
from palrnn.inference.plausible import Fence
from palrnn.model.dynamics import StateSpace
from palrnn.model.model import Model
from palrnn.settings.evidence import ForecastSettings
from palrnn.support.arrays import Array, Values
from palrnn.support.errors import InputError
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed, generator

# Hidden states may be slow, so the filter reads this much, unless its states make that dear.
_HISTORY, _QUICK_STATES = 5_000, 20
# A member that runs away is held here, so that it spoils scores instead of making them NaN.
RUNAWAY = 1e6

Ensemble = Float[Array, "member horizon observed"]
ByHorizon = Float[Array, " horizon"]
Scores = Float[Array, "3 horizon"]
"""The CRPS, the coverage of the band and the squared error of the mean, as a masked array."""
Forecaster = Callable[[Values, Inputs, int, int], Ensemble]
"""`forecast` without its first argument."""


@dataclass(frozen=True)
class ForecastScores:
    """By horizon, averaged over channels and origins; standard errors are over origins."""

    crps: ByHorizon
    crps_se: ByHorizon
    coverage: ByHorizon
    coverage_se: ByHorizon
    rmse: ByHorizon


def default_history(model: Model) -> int:
    """The rows to filter before a forecast."""
    is_quick = model.dynamics.n_states <= _QUICK_STATES
    return model.metadata.rows(_HISTORY if is_quick else ForecastSettings().history)


def band_covers(model: Model) -> str:
    """What a forecast's band takes into account, in words."""
    known = "the uncertainty of the present state, process noise and observation noise"
    if model.members:
        return f"{known}, and the differences between {len(model.members) + 1} fitted models"
    return f"{known}, but not the differences between fits"


def forecast(
    models: Sequence[StateSpace],
    history: Values,
    inputs: Inputs,
    members: int,
    seed: int,
    fence: Fence | None = None,
    white_noise: bool = True,
) -> Ensemble:
    """Noisy summaries of the rows after `history`: one for each row of the coming `inputs`.

    The models of an ensemble take the runs in turn. Each filters the history itself, since their
    hidden states mean different things. Without `white_noise`, the sensor's is left out.
    """
    if inputs.shape[1:] != (known := models[0].dynamics.n_inputs,):
        raise InputError(f"the model has {known} inputs, and needs them for each step")
    # Streams of their own, so that a shorter forecast is the beginning of a longer one.
    streams = ((generator("forecast", seed, n), generator("measured", seed, n)) for n in count())
    ensemble = np.empty((members, len(inputs), models[0].sensor.n_observed))
    for number, (model, (rng, measured)) in enumerate(zip(models[:members], streams, strict=False)):
        own = ensemble[number :: len(models)]
        own[:] = noisy_runs(
            model, history, inputs, len(own), rng, measured if white_noise else None, fence
        )
    return ensemble


def noisy_runs(
    model: StateSpace,
    history: Values,
    inputs: Inputs,
    members: int,
    rng: np.random.Generator,
    sensor_rng: np.random.Generator | None,
    fence: Fence | None = None,
) -> Ensemble:
    """One model's part of a forecast. `sensor_rng` draws the observation noise.

    No `fence` holds a linear model, which is as right far from its data as near them.
    """
    belief, k = filter_windows(model, [history])[0].prediction, model.sensor.n_observed
    if not np.isfinite(belief.cov + belief.mean).all():
        return np.full((members, len(inputs), k), np.nan)
    ensemble = np.zeros((members, len(inputs), k))
    if sensor_rng:
        ensemble += sensor_rng.normal(0, np.sqrt(model.sensor.noise), ensemble.shape)
    x, added = np.hsplit(belief.draw(members, rng), [model.dynamics.n_states])
    for t, u in enumerate(inputs):
        ensemble[:, t] += x[:, :k]
        if disturbance := model.sensor.disturbance:
            ensemble[:, t] += disturbance.added(added)
            added = disturbance.step(added, rng)
        moved = model.dynamics.noisy_step(x, np.broadcast_to(u, (members, len(u))), rng)[0]
        is_held = fence and model.dynamics.n_gates and t + 1 < len(inputs)
        x = fence.kept(x, moved, t, rng) if fence and is_held else np.clip(moved, -RUNAWAY, RUNAWAY)
    return ensemble


def forecast_band(ensemble: Float[Array, "member ..."], level: float) -> Float[Array, "3 ..."]:
    """The lower end of the central interval, the median and the upper end, over the first axis."""
    # Weibull's positions cover at the nominal rate whatever the ensemble's size.
    return np.quantile(ensemble, [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0, method="weibull")


def ensemble_crps(
    ensemble: Float[Array, "member ..."], truth: Float[Array, "..."]
) -> Float[Array, "..."]:
    """The fair estimate of E|X − y| − ½ E|X − X'|, with members on the first axis."""
    members = len(ensemble)
    ranks = 2 * np.arange(members) - members + 1
    spread = np.tensordot(ranks, np.sort(ensemble, axis=0), axes=1) / (members * (members - 1))
    return np.abs(ensemble - truth).mean(axis=0) - spread


def score_forecasts(
    forecaster: Forecaster, recording: Recording, settings: ForecastSettings, seed: int
) -> ForecastScores:
    """Forecast from origins whose histories and futures do not overlap."""
    needed, k = settings.history + settings.horizon, recording.n_channels
    long_enough = [trial for trial in recording.rows if len(trial) >= needed]
    if not long_enough:
        raise InputError(f"scoring forecasts needs {needed} steps (history + horizon) in one trial")
    windows, scores = Windows(long_enough, needed).tile(settings.origins), []
    with progress("Forecasting", len(windows)) as advance:
        for origin, window in enumerate(windows):
            history, future = np.split(window, [settings.history])
            truth, inputs = np.hsplit(future, [k])
            ensemble = forecaster(history, inputs, settings.members, derive_seed(seed, origin))
            scores.append(score_ensemble(ensemble, truth, settings.level))
            advance(1)
    means, errors = mean_over_origins(np.ma.stack(scores))
    return ForecastScores(means[0], errors[0], means[1], errors[1], np.sqrt(means[2]))


def score_ensemble(ensemble: Ensemble, truth: Values, level: float) -> Scores:
    """Means over the channels that hold a value. A lead at which none does is masked."""
    low, _, high = forecast_band(ensemble, level)
    covered = (low <= truth) & (truth <= high)
    scores = [ensemble_crps(ensemble, truth), covered, (ensemble.mean(0) - truth) ** 2]
    return np.ma.masked_array(scores, [np.isnan(truth)] * 3).mean(axis=-1)


def mean_over_origins(
    scores: Float[Array, "origin ..."], dependence: Float[Array, "origin origin"] | None = None
) -> tuple[Float[Array, "..."], Float[Array, "..."]]:
    """The mean of the scores that are not masked, and its standard error.

    `dependence` says how far the scores of two origins may go together, from 0 to 1. The error is
    then Newey and West's, corrected for the estimated mean as the usual one is by n − 1.
    """
    masked = np.ma.asarray(scores)
    weights = np.eye(len(masked)) if dependence is None else dependence

    def weighted(values: Float[Array, "origin ..."]) -> Float[Array, "..."]:
        return (values * np.tensordot(weights, values, axes=1)).sum(axis=0)

    counted = ~np.ma.getmaskarray(masked)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = masked.filled(0).sum(axis=0) / counted.sum(axis=0)
        spread = np.maximum(weighted(np.where(counted, masked.data - mean, 0)), 0)
        return mean, np.sqrt(spread / (counted.sum(axis=0) ** 2 - weighted(counted)))
