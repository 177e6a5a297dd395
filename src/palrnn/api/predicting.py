"""New series from a model: free runs, and forecasts that go on from data."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float

from palrnn.api.inputs import Data, ModelLike, as_model, checked, whole_number
from palrnn.api.matching import read_for
from palrnn.dynamics.rollouts import core_rollout, stochastic_rollout
from palrnn.dynamics.status import STILL_RANGE
from palrnn.inference.forecast import band_covers, default_history, forecast_band
from palrnn.inference.forecast import forecast as forecast_ensemble
from palrnn.models.model import Model
from palrnn.recordings.preparation import recorded_labels
from palrnn.recordings.rereading import components_of, for_model
from palrnn.recordings.series import check_value_count
from palrnn.settings.dynamics import MAX_ROLLOUT_STEPS
from palrnn.settings.evidence import ForecastSettings
from palrnn.support.arrays import Array, Values

logger = logging.getLogger(__name__)
_RUNAWAY = 1000  # Standard deviations of the training data.


@dataclass(frozen=True, eq=False)
class Forecast:
    """The result of `forecast`, in the data's units.

    The members include observation noise, so the interval is for a future measurement.

    Attributes:
        mean: The mean of the members.
        lower: The lower end of the central interval.
        upper: Its upper end.
        level: The share of the members that lies within the interval.
        channels: The channels' names.
        ensemble: All members.
        covers: What the interval takes into account, in words.
    """

    mean: Values
    lower: Values
    upper: Values
    level: float
    channels: tuple[str, ...]
    ensemble: Float[Array, "member time channel"]
    covers: str = ""


def generate(
    model: ModelLike, steps: int, *, stochastic: bool = False, burn_in: int = 1000, seed: int = 0
) -> Values:
    """Let a model run freely.

    Args:
        model: A model, or the path of a model file.
        steps: The number of steps to return.
        stochastic: Whether to add the model's process, gate and observation noise.
        burn_in: The number of steps dropped first, while the run settles on its attractor.
        seed: The seed of all random draws.

    Returns:
        The run in the data's units. Rows are NaN from the step at which it diverges.
    """
    steps = whole_number("steps", steps, most=MAX_ROLLOUT_STEPS)
    burn_in = whole_number("burn_in", burn_in, least=0, most=MAX_ROLLOUT_STEPS)
    model = as_model(model, uses_noise=stochastic)
    check_value_count((steps + burn_in) * model.n_channels, "the generated series")
    rollout = stochastic_rollout if stochastic else core_rollout
    values = rollout(model.reduced(), steps, seed, burn_in=burn_in)
    if (lost := np.isnan(values[:, 0])).any():
        logger.warning("The run diverged: it is NaN from row %d on", lost.argmax() + 1)
    elif steps >= 100 and np.ptp(values[-steps // 10 :], axis=0).max() < STILL_RANGE:
        logger.warning("Without noise the model settles on a fixed point. Try --stochastic.")
    return _as_recorded(model, values)


def forecast(
    model: ModelLike,
    data: Data,
    *,
    horizon: int | None = None,
    history: int | None = None,
    members: int = 1000,
    level: float | None = None,
    seed: int = 0,
    **reading: Any,
) -> Forecast:
    """Forecast the steps that follow the end of a recording's last trial.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        horizon: The number of steps to forecast. The default is 200.
        history: The number of last steps from which the state is estimated. The default is 100.
        members: The number of runs in the ensemble.
        level: The coverage of the interval. The default is 0.9.
        seed: The seed of all random draws.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The ensemble, with its mean and its central interval.
    """
    settings = checked(
        ForecastSettings, horizon=horizon, history=history, members=members, level=level
    )
    model = as_model(model)
    check_value_count(settings.members * settings.horizon * model.n_channels, "the ensemble")
    series = read_for(model, data, **reading)
    last = replace(series, trials=series.trials[-1:], origins=series.origins[-1:])
    past = for_model(last, model, drop_outliers=True)[0][-(history or default_history(model)) :]
    if np.isnan(past).all():
        logger.warning("The last %d steps hold no value to forecast from", len(past))
    ensemble = forecast_ensemble(model.reduced(), past, settings.horizon, settings.members, seed)
    if lost := int((~(np.abs(ensemble) < _RUNAWAY).all(axis=(1, 2))).sum()):
        logger.warning("%d of %d members diverged, which spoils the mean", lost, members)
    ensemble = _as_recorded(model, ensemble)
    lower, _, upper = forecast_band(ensemble, settings.level)
    channels = recorded_labels(model.meta, model.n_channels)
    mean = ensemble.mean(axis=0)
    return Forecast(mean, lower, upper, settings.level, channels, ensemble, band_covers(model))


def _as_recorded(
    model: Model, values: Float[Array, "*run channel"]
) -> Float[Array, "*run recorded"]:
    """In the data's units, and without the delayed copies of an embedding."""
    if components := components_of(model):
        values = components.lift(values)
    return model.to_data_units(values)[..., : len(recorded_labels(model.meta, model.n_channels))]
