"""Ensemble forecasts from a filtered history, and their scores."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.data.windows import Windows
from palrnn.inference.filter import filter_windows
from palrnn.model.model import Model, oversampling
from palrnn.model.rounded_gates import Factors
from palrnn.paper.filters.batch import Batch
from palrnn.paper.filters.compiled import sweep_beliefs
from palrnn.paper.filters.sampling import draw_gaussian
from palrnn.settings.evidence import ForecastSettings
from palrnn.support.arrays import Array, Trials, Values
from palrnn.support.errors import InputError
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed, generator

# The moment filter keeps a covariance for each step of its history.
_LONGEST_HISTORY = 1000
_FACTORED_HISTORY = 5000
# A member that runs away is held here, so that it spoils scores instead of making them NaN.
_RUNAWAY = 1e6
Ensemble = Float[Array, "member horizon channel"]
ByHorizon = Float[Array, " horizon"]


@dataclass(frozen=True)
class ForecastScores:
    """By horizon, averaged over channels and origins; standard errors are over origins."""

    crps: ByHorizon
    crps_se: ByHorizon
    coverage: ByHorizon
    coverage_se: ByHorizon
    rmse: ByHorizon


def default_history(model: Model) -> int:
    """Steps to filter before a forecast. Factors may have slow hidden states, and filter fast."""
    usual = _FACTORED_HISTORY if model.factors else ForecastSettings().history
    return round(usual * oversampling(model))


def band_covers(model: Model) -> str:
    """What a forecast's band takes into account, in words."""
    known = "the uncertainty of the present state, process noise and observation noise"
    if model.members:
        return f"{known}, and the differences between {len(model.members) + 1} fitted models"
    return f"{known}, but not the error of the fitted weights"


def forecast(
    model: Model,
    history: Values,
    horizon: int,
    members: int,
    seed: int,
    inputs: Values | None = None,
) -> Ensemble:
    """Observations (members, horizon, N) after `history`, from a Gaussian filter's last belief.

    A model with inputs needs those of the rows to come. The models of an ensemble take the runs in
    turn. Each filters the history itself, since their hidden states mean different things.
    """
    rng, inputs = generator("forecast", seed), np.empty((horizon, 0)) if inputs is None else inputs
    if inputs.shape != (horizon, model.n_inputs):
        raise InputError(f"the model has {model.n_inputs} inputs, and needs them for each step")

    def runs(one: Factors | Model, count: int) -> Ensemble:
        if isinstance(one, Factors):
            return _factored_forecast(one, history, inputs, count, rng)
        return _unit_forecast(one, history, inputs, count, rng)

    ensemble = np.empty((members, horizon, model.n_channels))
    models = (model.factors or model, *model.members)
    for number, one in enumerate(models[:members]):
        own = ensemble[number :: len(models)]
        own[:] = runs(one, len(own))
        if number and np.isnan(own).any():  # One lost filter must not spoil the whole band.
            own[:] = runs(models[0], len(own))
    return ensemble


def _unit_forecast(
    model: Model, history: Values, inputs: Values, members: int, rng: np.random.Generator
) -> Ensemble:
    horizon = len(inputs)
    inputs = np.r_[history[-1:, model.n_channels :], inputs]
    beliefs = next(sweep_beliefs(Batch.over(model, history[None, -_LONGEST_HISTORY:])))
    mean, covariance = beliefs.means[-1], beliefs.covariances[-1]
    ensemble = np.full((members, horizon, model.n_channels), np.nan)
    if not np.isfinite(covariance + mean).all():
        return ensemble
    z = draw_gaussian(np.tile(mean, (members, 1)), covariance, rng)
    for t in range(horizon):
        gates = rng.normal(model.gated(z), model.gate_noise) > 0
        z = rng.normal(model.step(z, gates, inputs[t]), np.sqrt(model.Q))
        z = np.clip(z, -_RUNAWAY, _RUNAWAY)
        ensemble[:, t] = model.observe(z)
    return ensemble + np.sqrt(model.R) * rng.standard_normal(ensemble.shape)


def _factored_forecast(
    factors: Factors, history: Values, inputs: Values, members: int, rng: np.random.Generator
) -> Ensemble:
    (belief,), N, horizon = filter_windows(factors, [history]), factors.n_channels, len(inputs)
    if not np.isfinite(belief.covariance + belief.prediction).all():
        return np.full((members, horizon, N), np.nan)
    ensemble = rng.normal(0, np.sqrt(factors.R), (members, horizon, N))
    x = draw_gaussian(np.tile(belief.prediction, (members, 1)), belief.covariance, rng)
    for t in range(horizon):
        ensemble[:, t] += x[:, :N]
        u = np.broadcast_to(inputs[t], (members, factors.n_inputs))
        x = factors.step(x, u, twin=True) + np.sqrt(factors.Q) * rng.standard_normal(x.shape)
        x = np.clip(x, -_RUNAWAY, _RUNAWAY)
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
    model: Model, trials: Trials, settings: ForecastSettings, seed: int
) -> ForecastScores:
    """Forecast from origins whose histories and futures do not overlap."""
    needed = settings.history + settings.horizon
    long_enough = [trial for trial in trials if len(trial) >= needed]
    if not long_enough:
        raise InputError(f"scoring forecasts needs {needed} steps (history + horizon) in one trial")
    windows = Windows(long_enough, needed).tile(settings.origins)
    scores = []
    with progress("Forecasting", len(windows)) as advance:
        for origin, window in enumerate(windows):
            history, truth = np.split(window, [settings.history])
            (truth, inputs), stream = (
                np.hsplit(truth, [model.n_channels]),
                derive_seed(seed, origin),
            )
            ensemble = forecast(model, history, settings.horizon, settings.members, stream, inputs)
            low, _, high = forecast_band(ensemble, settings.level)
            covered = (low <= truth) & (truth <= high)
            scores.append(
                [ensemble_crps(ensemble, truth), covered, (ensemble.mean(0) - truth) ** 2]
            )
            advance(1)
    missing = np.isnan(windows[:, None, settings.history :, : model.n_channels])
    by_origin = np.ma.masked_array(scores, np.repeat(missing, 3, axis=1)).mean(axis=-1)
    means = by_origin.mean(axis=0).filled(np.nan)
    errors = (by_origin.std(axis=0, ddof=1) / np.sqrt(by_origin.count(axis=0))).filled(np.nan)
    return ForecastScores(means[0], errors[0], means[1], errors[1], np.sqrt(means[2]))
