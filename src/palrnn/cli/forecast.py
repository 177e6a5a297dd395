"""`palrnn forecast`."""

from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import (
    AtTimes,
    ComingInputs,
    ModelFile,
    Seed,
    SeriesOut,
    numbers,
    numbers_or_file,
    setting,
)
from palrnn.cli.output import Output, attributes, clock_of, series_summary
from palrnn.settings.evidence import ForecastSettings


@command("forecast", writes="forecast")
def forecast(
    model: ModelFile,
    data: Any,
    verbose: bool,
    out: SeriesOut = None,
    horizon: Annotated[
        int | None, setting(ForecastSettings, "horizon", "--horizon", "--steps")
    ] = None,
    history: Annotated[
        int | None, setting(ForecastSettings, "history", default="5000, or 100 for over 20 states")
    ] = None,
    members: Annotated[int, typer.Option(help="Rollouts in the ensemble.")] = 1000,
    level: Annotated[float | None, setting(ForecastSettings, "level")] = None,
    future_inputs: ComingInputs = None,
    times: AtTimes = None,
    seed: Seed = 0,
) -> Output:
    """Forecast beyond the end of DATA: ensemble means and intervals."""
    from palrnn.io.write import check_series_path, write_series

    if out:
        check_series_path(out)
    result = palrnn.forecast(
        model,
        data,
        horizon=horizon,
        history=history,
        members=members,
        level=level,
        future_inputs=numbers_or_file(future_inputs),
        times=numbers("--times", times),
        seed=seed,
    )
    series, record = result.series, attributes(result, "ensemble", "series", "recording")
    record = {"out": out, "horizon": series.steps, **record, **clock_of(series)}
    if not out:
        return Output(record, series_summary(result.summary(), series, result.arrays, verbose))
    write_series(out, "forecast", series, result.arrays)
    return Output(record, result.summary(), f"Wrote the forecast to {out}.")
