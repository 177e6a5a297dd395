"""`palrnn.evaluate`: a model's long free runs against a recording."""

from dataclasses import replace
from typing import Any

from palrnn.analysis.evaluation import evaluation
from palrnn.analysis.warning import announced
from palrnn.api.alignment import read_for
from palrnn.api.arguments import Data, ModelLike, as_model, checked, whole_number
from palrnn.data.pairing import Pairing
from palrnn.results.evaluation import Evaluation
from palrnn.settings.dynamics import DynamicsSettings

_MOST_HORIZON = 10_000


def evaluate(
    model: ModelLike,
    data: Data,
    *,
    dt: float | None = None,
    steps: int | None = None,
    starts: int | None = None,
    exponents: int | None = None,
    burn_in: int | None = None,
    estimator: str | None = None,
    bins: int | None = None,
    smoothing: float | None = None,
    horizon: int | None = None,
    seed: int = 0,
    **reading: Any,
) -> Evaluation:
    """Compare a model's long free runs with a recording, and estimate its Lyapunov exponents.

    D_stsp and D_H compare noisy runs with the data, and their floors compare one half of the data
    with the other. The exponents and the status are those of the noise-free model. `noise_free`
    and `noisy` score each of the two under its own name.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        dt: The time between rows, which must be the model's if it has one. Exponents are per
            unit of the model's time, or else of the data's, or else per step.
        steps: The number of steps in a run. The default is 50,000.
        starts: The number of runs, each from its own start. The default is 4.
        exponents: How many leading exponents to estimate. The default is one for each channel,
            from 3 to 20.
        burn_in: The number of steps dropped at the start of a run. The default is 1,000.
        estimator: `grid` or `mixture`, for D_stsp. The default takes the grid if the data fill it.
        bins: The number of bins on each axis of that grid. The default is 30.
        smoothing: The smoothing of the spectra for D_H, in cycles per step. The default is
            20 / min(length, 50,000).
        horizon: The number of steps ahead for the prediction error. The default is 20, or 1 if the
            data look like a map's.
        seed: The seed of all random draws.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The scores beside their floors and baselines, the exponents, and the model's status.
    """
    sizes = {"steps": steps, "starts": starts, "exponents": exponents, "burn_in": burn_in}
    settings = checked(
        DynamicsSettings, **sizes, estimator=estimator, bins=bins, smoothing=smoothing
    )
    model = as_model(model)
    series = read_for(model, data, dt=dt, **reading)
    horizon = None if horizon is None else whole_number("horizon", horizon, most=_MOST_HORIZON)
    pair = Pairing.of(model, series)
    result = evaluation(pair, settings, horizon, seed)
    return Evaluation(
        **vars(replace(result, warnings=announced(result.warnings))), time_unit=pair.time_unit
    )
