"""New series from a model: free runs, and forecasts that go on from data."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float
from numpy.typing import ArrayLike

from palrnn.api.divergence import has_diverged
from palrnn.api.inputs import Data, ModelLike, as_model, checked, whole_number
from palrnn.api.matching import as_modelled, continuation, read_for
from palrnn.api.steering import (
    coming_inputs,
    given_state,
    in_model_order,
    last_rows,
    state_after,
    state_showing,
)
from palrnn.data.series import Series, check_value_count
from palrnn.dynamics.rollouts import run_orbit, start_in_basin
from palrnn.dynamics.status import STILL_RANGE
from palrnn.inference.forecast import band_covers, default_history, forecast_band
from palrnn.inference.forecast import forecast as forecast_ensemble
from palrnn.inference.widening import widened
from palrnn.models.model import Model, oversampling
from palrnn.recordings.driving import Inputs
from palrnn.recordings.preparation import recorded_labels
from palrnn.recordings.rereading import components_of, for_model, model_inputs
from palrnn.settings.dynamics import MAX_ROLLOUT_STEPS
from palrnn.settings.evidence import ForecastSettings
from palrnn.support.arrays import Array, ByLatent, Values
from palrnn.support.errors import Diverged, InputError
from palrnn.support.seeds import generator

logger = logging.getLogger(__name__)
_BURN_IN = 1000
# With more of its members lost than this, those that remain no longer stand for the forecast.
_MOST_LOST = 0.05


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
        ensemble: The members, without any that diverged.
        covers: What the interval takes into account, in words.
        diverged: The number of members that diverged. They are left out of the mean, and count as
            lying outside the interval.
        series: The mean as a Series, with the times that follow the recording's.
    """

    mean: Values
    lower: Values
    upper: Values
    level: float
    channels: tuple[str, ...]
    ensemble: Float[Array, "member time channel"]
    covers: str
    diverged: int
    series: Series


def generate(
    model: ModelLike,
    steps: int | None = None,
    *,
    stochastic: bool = False,
    burn_in: int | None = None,
    inputs: Any = None,
    start: ArrayLike | None = None,
    state: ArrayLike | None = None,
    after: "Data | None" = None,
    states: bool = False,
    seed: int = 0,
    **reading: Any,
) -> Any:
    """Let a model run freely, from its attractor, from a chosen state or from a recording's end.

    Args:
        model: A model, or the path of a model file.
        steps: The number of steps to return. The default is the length of `inputs`.
        stochastic: Whether to add the model's process, gate and observation noise.
        burn_in: The number of steps dropped first, with any inputs held at their first row. The
            default is 1,000, or 0 with `start`, `state` or `after`.
        inputs: For a model with inputs: a file, array or DataFrame with a row for each step, or a
            number for each input to hold them constant.
        start: The first row, as a value for each channel in the data's units.
        state: The first latent state, such as a row of the `states` of `smooth`.
        after: A recording. The first row is the one that would follow its last trial.
        states: Whether to return the latent states too.
        seed: The seed of all random draws.
        **reading: How to read `after`: any other option of [`read`][palrnn.read].

    Returns:
        The run in the data's units, or with `states` a pair of that and the latent states.

    Raises:
        Diverged: If the run becomes NaN, or goes far outside the range of the data.
    """
    chosen = sum(origin is not None for origin in (start, state, after))
    if chosen > 1:
        raise InputError("a run has one beginning: give only one of start, state and after")
    if after is None and reading:
        raise InputError(f"there is no option {min(reading)!r}, except for reading `after`")
    steps = None if steps is None else whole_number("steps", steps, most=MAX_ROLLOUT_STEPS)
    model = as_model(model, uses_noise=stochastic or after is not None)
    if burn_in is None:
        burn_in = 0 if chosen else round(oversampling(model) * _BURN_IN)
    burn_in = whole_number("burn_in", burn_in, least=0, most=MAX_ROLLOUT_STEPS)
    coming = coming_inputs(model, inputs, steps, "--inputs")
    if steps is None and (coming is None or len(coming) == 1):
        raise InputError("give the number of steps with --steps")
    steps = steps or len(coming)  # type: ignore[arg-type]
    width = model.factors.n_states if model.factors else model.n_latent
    check_value_count(
        (steps + burn_in) * (model.n_channels + states * width), "the generated series"
    )
    driving = _driving(model, coming, steps)
    driving = np.r_[np.repeat(driving[:1], burn_in, axis=0), driving]
    if after is not None:
        first = state_after(model, read_for(model, after, **reading), coming, stochastic, seed)
    elif start is not None:
        first = state_showing(model, start, driving[0], seed)
    elif state is not None:
        first = given_state(model, state)
    else:
        first = start_in_basin(model.reduced(), seed, driving[0])
    values, latent = _run(model.reduced(), first, bool(chosen), driving, stochastic, states, seed)
    begun = model.observe(first) if chosen else np.empty(0)
    if (lost := has_diverged(model, _as_recorded(model, values, None), begun, driving)).any():
        raise _lost_run(int(lost.argmax()) - burn_in + 1, burn_in, stochastic)
    values, latent = values[burn_in:], latent[burn_in:]
    if steps >= 100 and coming is None and np.ptp(values[-steps // 10 :], 0).max() < STILL_RANGE:
        logger.warning("Without noise the model settles on a fixed point. Try --stochastic.")
    values = _as_recorded(model, values, generator("channels", seed) if stochastic else None)
    return (values, latent) if states else values


def _lost_run(row: int, burn_in: int, stochastic: bool) -> Diverged:
    where = f"at row {row:,}"
    if row < 1:
        where = f"before row 1, at step {row + burn_in:,} of its burn-in"
    remedies = ["fewer --steps"] * (row > 1) + ["a run without --stochastic"] * stochastic
    return Diverged(
        f"the run diverged {where}: it went far outside the range of the data. "
        f"Try {', '.join([*remedies, 'another beginning'])} or another fit.",
        max(row, 1),
    )


def _driving(model: Model, coming: Inputs | None, steps: int) -> Inputs:
    """In model units, such that row t drives the step from t."""
    if coming is None:
        return np.empty((steps, 0))
    rows = Series((np.broadcast_to(coming, (steps, model.n_inputs)),))
    return model_inputs(rows, model)[0]


def _run(
    model: Model,
    first: ByLatent,
    shows_first: bool,
    driving: Inputs,
    stochastic: bool,
    keep_states: bool,
    seed: int,
) -> tuple[Values, Values]:
    """A row for each row of `driving`: the values, and the states if they are kept."""
    steps, rollout = len(driving), "stochastic" if stochastic else "core"
    driving = driving if shows_first else np.r_[driving[:1], driving[:-1]]
    orbit = run_orbit(model, first, steps, rollout, seed, driving, keep_states)  # type: ignore[arg-type]
    values, states = orbit.values, np.empty((steps, 0)) if orbit.states is None else orbit.states
    if not shows_first:
        return values, states
    shown = generator("first row", seed).normal(model.observe(first), stochastic * np.sqrt(model.R))
    return np.r_[shown[None], values[:-1]], np.r_[first[None, : states.shape[1]], states[:-1]]


def forecast(
    model: ModelLike,
    data: Data,
    *,
    horizon: int | None = None,
    history: int | None = None,
    members: int = 1000,
    level: float | None = None,
    future_inputs: Any = None,
    seed: int = 0,
    **reading: Any,
) -> Forecast:
    """Forecast the steps that follow the end of a recording's last trial.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        horizon: The number of steps to forecast. The default is 200, or the length of
            `future_inputs`.
        history: The number of last steps from which the state is estimated. The default is 100,
            or 5,000 for a model from the evidence fit.
        members: The number of runs in the ensemble.
        level: The coverage of the interval. The default is 0.9.
        future_inputs: For a model with inputs, those of the steps to come, as for `generate`.
            Inputs that are constant in the last trial stay so by default.
        seed: The seed of all random draws.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The ensemble, with its mean and its central interval.

    Raises:
        Diverged: If over 5% of the members diverge, or more than lie beyond an end of the interval.
    """
    settings = checked(
        ForecastSettings, horizon=horizon, history=history, members=members, level=level
    )
    model = as_model(model)
    series = in_model_order(model, read_for(model, data, **reading))
    if future_inputs is None and series.inputs and not np.ptp(series.inputs.trials[-1], 0).any():
        future_inputs = series.inputs.trials[-1][0].tolist()
        logger.info("The inputs are constant in the last trial, and stay so in the forecast")
    coming = coming_inputs(model, future_inputs, horizon, "--future-inputs")
    steps = settings.horizon if coming is None or len(coming) == 1 else len(coming)
    check_value_count(settings.members * steps * model.n_channels, "the ensemble")
    end = last_rows(series, len(series.trials[-1]), coming)
    past = for_model(end, model, drop_outliers=True)[0][
        -1 - (history or default_history(model)) : -1
    ]
    if not len(past):
        raise InputError("the last trial is too short for the model's delay embedding")
    if np.isnan(past[:, : model.n_observed]).all():
        logger.warning("The last %d steps hold no value to forecast from", len(past))
    driving = _driving(model, coming, steps)
    ensemble = forecast_ensemble(
        widened(model.reduced(), [past]), past, steps, settings.members, seed, driving
    )
    ensemble = _as_recorded(model, ensemble, generator("channels", seed))
    lost = has_diverged(model, ensemble, past, driving)
    _check_losses(lost, settings.level)
    if diverged := int(lost[:, -1].sum()):
        ensemble = ensemble[~lost[:, -1]]
        logger.warning(
            "%d of %d members diverged, the first at row %d. They are left out of the mean, and "
            "count as lying outside the interval.",
            diverged,
            len(lost),
            lost.any(axis=0).argmax() + 1,
        )
    lower, _, upper = forecast_band(ensemble, settings.level * len(lost) / len(ensemble))
    mean, covers = ensemble.mean(axis=0), band_covers(model)
    ahead = continuation(as_modelled(model, series), mean)
    return Forecast(
        mean, lower, upper, settings.level, ahead.channels, ensemble, covers, diverged, ahead
    )


def _check_losses(lost: Bool[Array, "member time"], level: float) -> None:
    """An end of the interval is unbounded once more members are lost than may lie beyond it."""
    counts, members = lost.sum(axis=0), len(lost)
    allowed = round(min(_MOST_LOST, (1 - level) / 2) * members, 6)
    if not (too_many := counts > allowed).any():
        return
    row = int(too_many.argmax()) + 1
    remedy = f"Try --horizon {row - 1}" if row > 1 else "Check the data's units"
    raise Diverged(
        f"the forecast diverged at row {row:,}: by then {counts[row - 1]:,} of its {members:,} "
        f"members are far outside the range of the data. {remedy}, or fit again.",
        row,
    )


def _as_recorded(
    model: Model, values: Float[Array, "*run channel"], rng: np.random.Generator | None
) -> Float[Array, "*run recorded"]:
    """In the data's units, and without the delayed copies of an embedding.

    With `rng`, channels get the part of their noise that components lack.
    """
    if components := components_of(model):
        values = components.lift(values, rng)
    return model.to_data_units(values)[..., : len(recorded_labels(model.meta, model.n_channels))]
