"""Commands that write a series: generate, forecast and smooth."""

from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import ModelFile, Seed, output, setting
from palrnn.settings.evidence import ForecastSettings

_SERIES_OUT = output("The file to write: .npy, .npz, .csv or .tsv.")


@command("generate", writes="series")
def generate(
    model: ModelFile,
    steps: Annotated[int, typer.Option(help="Steps to write.")],
    out: Annotated[Path, _SERIES_OUT],
    stochastic: Annotated[
        bool, typer.Option("--stochastic/--core", help="With all noise, or with none.")
    ] = False,
    burn_in: Annotated[int, typer.Option(help="Steps dropped first.")] = 1000,
    seed: Seed = 0,
) -> dict[str, Any]:
    """Let a model run freely, in the data's own units."""
    import numpy as np

    from palrnn.cli.output import check_series_path, write_series
    from palrnn.recordings.preparation import recorded_labels

    check_series_path(out)
    loaded = palrnn.load_model(model)
    values = palrnn.generate(loaded, steps, stochastic=stochastic, burn_in=burn_in, seed=seed)
    channels = recorded_labels(loaded.meta, loaded.n_channels)
    write_series(out, {"data": values}, channels)
    status = "finite" if np.isfinite(values).all() else "diverged"
    return {"out": out, "steps": steps, "channels": channels, "status": status}


@command("forecast", writes="forecast")
def forecast(
    model: ModelFile,
    data: Any,
    out: Annotated[Path | None, _SERIES_OUT] = None,
    horizon: Annotated[
        int | None, setting(ForecastSettings, "horizon", "--horizon", "--steps")
    ] = None,
    history: Annotated[int | None, setting(ForecastSettings, "history")] = None,
    members: Annotated[int, typer.Option(help="Rollouts in the ensemble.")] = 1000,
    level: Annotated[float | None, setting(ForecastSettings, "level")] = None,
    seed: Seed = 0,
) -> dict[str, Any]:
    """Forecast beyond the end of DATA: ensemble means and intervals."""
    from palrnn.cli.output import check_series_path, write_series

    if out:
        check_series_path(out)
    result = palrnn.forecast(
        model, data, horizon=horizon, history=history, members=members, level=level, seed=seed
    )
    bands = {"mean": result.mean, "lower": result.lower, "upper": result.upper}
    if out:
        write_series(out, bands, result.channels)
    summary = {"channels": result.channels, "horizon": len(result.mean), "level": result.level}
    return {"out": out, **summary, **bands}
