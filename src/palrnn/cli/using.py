"""The other commands: generate, forecast, regions, inspect, export and init."""

from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import ModelFile, Seed, output, setting
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence import ForecastSettings

_SERIES_OUT = output("The file to write: .npy, .npz, .csv or .tsv.")
UnusedSeed = Annotated[int, typer.Option(help="No effect: this command draws nothing.")]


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


@command("regions")
def regions(
    model: ModelFile,
    steps: Annotated[int | None, setting(DynamicsSettings, "steps")] = None,
    seed: Seed = 0,
) -> dict[str, Any]:
    """Linear regions visited, their transitions, and fixed points."""
    return vars(palrnn.regions(model, steps=steps, seed=seed))


@command("inspect")
def inspect(data: Any, seed: UnusedSeed = 0) -> dict[str, Any]:
    """Show how DATA is read, and suggest a delay embedding."""
    from palrnn.api.inspecting import describe

    return describe(data)


@command("export", writes="state dict")
def export(
    model: ModelFile,
    out: Annotated[Path, output("The PyTorch file to write (.pt).")],
    seed: UnusedSeed = 0,
) -> dict[str, Any]:
    """Write a model's A, W, h and B as a PyTorch state dict."""
    loaded = palrnn.load_model(model)
    palrnn.export_state_dict(loaded, out)
    scaling = {"data_mean": loaded.data_mean, "data_scale": loaded.data_scale}
    return {"out": out, "gated": loaded.n_gated, **scaling}


@command("init")
def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Renew the rules of a study that is there already.")
    ] = False,
    seed: UnusedSeed = 0,
) -> dict[str, Any]:
    """Lay out the Snakemake study in a folder."""
    from palrnn.api.inputs import writable
    from palrnn.study.scaffold import init_project

    writable(directory / "Snakefile")
    files = init_project(directory, upgrade)
    trial = "snakemake --cores all --configfile config/smoke.yaml"
    return {"directory": directory, "files": len(files), "try_there": trial}
