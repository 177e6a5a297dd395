"""`palrnn.forecast`: an ensemble of runs that go on from a recording."""

import logging
import math
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float
from numpy.typing import ArrayLike

from palrnn.analysis import warning
from palrnn.analysis.warning import ResultWarning, WarningKind, announced
from palrnn.api.alignment import as_modelled, continuation, read_for
from palrnn.api.arguments import Data, ModelLike, as_model, checked
from palrnn.api.divergence import has_diverged
from palrnn.api.runs import (
    as_recorded,
    between_rows,
    coming_inputs,
    in_model_order,
    last_rows,
    step_inputs,
    steps_to,
)
from palrnn.data.pairing import Pairing
from palrnn.data.recording import Inputs
from palrnn.data.series import Series, check_value_count
from palrnn.data.uneven import after_last
from palrnn.inference.calibrated import calibrated_forecast
from palrnn.inference.forecast import band_covers, default_history, forecast_band
from palrnn.model.model import Model
from palrnn.results.forecast import Forecast
from palrnn.settings.evidence import ForecastSettings
from palrnn.support.arrays import Array
from palrnn.support.errors import Diverged, InputError
from palrnn.support.seeds import generator

logger = logging.getLogger(__name__)
# With more of its members lost than this, those that remain no longer stand for the forecast.
_MOST_LOST = 0.05


def forecast(
    model: ModelLike,
    data: Data,
    *,
    horizon: int | None = None,
    history: int | None = None,
    members: int = 1000,
    level: float | None = None,
    future_inputs: Any = None,
    times: ArrayLike | None = None,
    seed: int = 0,
    **reading: Any,
) -> Forecast:
    """Forecast the steps that follow the end of a recording's last trial.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        horizon: The number of steps to forecast. The default is 200, or the length of
            `future_inputs`.
        history: The number of last steps from which the state is estimated. The default is 5,000
            for a model of up to 20 states, and otherwise 100.
        members: The number of runs in the ensemble.
        level: The coverage of the interval. The default is 0.9.
        future_inputs: For a model with inputs, those of the steps to come, as for `generate`.
            Inputs that are constant in the last trial stay so by default.
        times: In place of `horizon`, the times to forecast. They count from the last row, in the
            units of the model's time step, and may lie between its steps.
        seed: The seed of all random draws.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The ensemble, with its mean and its central interval.

    Raises:
        Diverged: If over 5% of the members diverge, or more than lie beyond an end of the interval.
    """
    if horizon is not None and times is not None:
        raise InputError("give either horizon or times")
    model = as_model(model)
    if (places := None if times is None else steps_to(model, times, 1)) is not None:
        horizon = max(2, math.ceil(places[-1]) + 1)
    settings = checked(
        ForecastSettings, horizon=horizon, history=history, members=members, level=level
    )
    series = in_model_order(model, read_for(model, data, **reading))
    if future_inputs is None and series.inputs and not np.ptp(series.inputs.trials[-1], 0).any():
        future_inputs = series.inputs.trials[-1][0].tolist()
        logger.info("The inputs are constant in the last trial, and stay so in the forecast")
    coming = coming_inputs(model, future_inputs, horizon, "--future-inputs")
    result = forecast_after(model, series, coming, settings, history, seed)
    result = (
        result
        if places is None or times is None
        else _at(result, places, np.atleast_1d(times).astype(float))
    )
    return replace(result, warnings=announced(result.warnings))


def _at(result: Forecast, places: Float[Array, " time"], times: Float[Array, " time"]) -> Forecast:
    """Between two steps, a member is moved as the mean is, so that it keeps its noise."""
    rows: dict[str, Any] = {
        name: between_rows(getattr(result, name), places) for name in ("mean", "lower", "upper")
    }
    nearest = np.rint(places).astype(int)
    ensemble = result.ensemble[:, nearest] + rows["mean"] - result.mean[nearest]
    own = after_last(result.recording, -1, times)
    series = replace(result.series, trials=(rows["mean"],), times=(own,))
    return replace(result, **rows, ensemble=ensemble, series=series)


def forecast_after(
    model: Model,
    series: Series,
    coming: Inputs | None,
    settings: ForecastSettings,
    history: int | None,
    seed: int,
) -> Forecast:
    """`forecast` once its arguments are read and checked."""
    steps = settings.horizon if coming is None or len(coming) == 1 else len(coming)
    check_value_count(settings.members * steps * model.n_channels, "the ensemble")
    end = last_rows(series, len(series.trials[-1]), coming)
    whole = Pairing.of(model, end).channels
    if not len(past := whole.rows[0][-1 - (history or default_history(model)) : -1]):
        raise InputError("the last trial is too short for the model's delay embedding")
    (past,) = whole.with_rows([past]).with_values(model.sensor.summarise).rows
    found = []
    if np.isnan(past[:, : model.n_observed]).all():
        advice = f"The last {len(past):,} steps hold no value to forecast from."
        found.append(
            ResultWarning(WarningKind.UNKNOWN_STATE, "The present state is unknown.", advice)
        )
    driving = step_inputs(model, coming, steps)
    ensemble, turned_back = calibrated_forecast(model, past, driving, settings.members, seed)
    if turned_back > _MOST_LOST * settings.members:
        found.append(warning.turned_back(turned_back, settings.members))
    lost = has_diverged(model, ensemble, past, driving)
    ensemble = as_recorded(model, ensemble, generator("channels", seed))
    _check_losses(lost, settings.level)
    if diverged := int(lost[:, -1].sum()):
        ensemble = ensemble[~lost[:, -1]]
        advice = (
            f"{diverged} of {len(lost)} members diverged, the first at row "
            f"{lost.any(axis=0).argmax() + 1}. They are left out of the mean, and count as lying "
            "outside the interval."
        )
        found.append(
            ResultWarning(
                WarningKind.MEMBERS_DIVERGED, "A few runs left the range of the data.", advice
            )
        )
    lower, _, upper = forecast_band(ensemble, settings.level * len(lost) / len(ensemble))
    if model.count_dispersion is not None:
        lower, upper = lower.round(), upper.round()
    mean, recording = ensemble.mean(axis=0), as_modelled(model, series)
    return Forecast(
        mean=mean,
        lower=lower,
        upper=upper,
        level=settings.level,
        channels=recording.channels,
        ensemble=ensemble,
        covers=band_covers(model),
        diverged=diverged,
        series=continuation(recording, mean),
        recording=recording,
        warnings=tuple(found),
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
