"""Commands that write a series: generate, forecast and smooth."""

from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import ModelFile, Seed, output, setting
from palrnn.settings.evidence import ForecastSettings
from palrnn.support.errors import InputError

_SERIES_OUT = output("The file to write: .npy, .npz, .csv or .tsv.")
_Coming = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE|U,…",
        help="The model's inputs: a file with a row for each step, or constant values.",
    ),
]


@command("generate", writes="series")
def generate(
    model: ModelFile,
    out: Annotated[Path, _SERIES_OUT],
    steps: Annotated[
        int | None, typer.Option(help="Steps to write.  [default: the length of --inputs]")
    ] = None,
    stochastic: Annotated[
        bool, typer.Option("--stochastic/--core", help="With all noise, or with none.")
    ] = False,
    burn_in: Annotated[
        int | None,
        typer.Option(help="Steps dropped first.  [default: 1000, or 0 from a chosen beginning]"),
    ] = None,
    inputs: _Coming = None,
    start: Annotated[
        str | None, typer.Option(metavar="X,Y,…", help="Begin at these values of the channels.")
    ] = None,
    state: Annotated[
        str | None, typer.Option(metavar="Z,…", help="Begin at this latent state.")
    ] = None,
    data: Annotated[
        list[Path] | None,
        typer.Option("--after", "--from", metavar="DATA", help="Go on from this recording's end."),
    ] = None,
    states: Annotated[bool, typer.Option("--states", help="Write the latent states too.")] = False,
    seed: Seed = 0,
) -> dict[str, Any]:
    """Let a model run freely, in the data's own units.

    The options for reading data apply to --after.
    """
    from palrnn.api.matching import as_modelled, continuation, model_layout
    from palrnn.cli.series_files import check_series_path, write_series

    check_series_path(out, several=states)
    loaded = palrnn.load_model(model)
    result = palrnn.generate(
        loaded,
        steps,
        stochastic=stochastic,
        burn_in=burn_in,
        inputs=_numbers_or_file(inputs),
        start=_numbers("--start", start),
        state=_numbers("--state", state),
        after=data,
        states=states,
        seed=seed,
    )
    values, others = (result[0], {"states": result[1]}) if states else (result, None)
    after: Any = data
    layout = (
        continuation(as_modelled(loaded, after), values) if data else model_layout(loaded, values)
    )
    # A free run has no recording's clock, and without units it is a bare table of the channels.
    timed = bool(data) or any(layout.units)
    write_series(out, "series", layout, {"data": values}, others, timed=timed)
    return {"out": out, "steps": len(values), "channels": layout.channels, "status": "finite"}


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
    future_inputs: _Coming = None,
    seed: Seed = 0,
) -> dict[str, Any]:
    """Forecast beyond the end of DATA: ensemble means and intervals."""
    from palrnn.cli.series_files import check_series_path, write_series

    if out:
        check_series_path(out)
    loaded = palrnn.load_model(model)
    result = palrnn.forecast(
        loaded,
        data,
        horizon=horizon,
        history=history,
        members=members,
        level=level,
        future_inputs=_numbers_or_file(future_inputs),
        seed=seed,
    )
    bands = {"mean": result.mean, "lower": result.lower, "upper": result.upper}
    if out:
        write_series(out, "forecast", result.series, bands)
    summary = {"channels": result.channels, "horizon": len(result.mean), "level": result.level}
    return {"out": out, **summary, "covers": result.covers, **bands}


@command("smooth", writes="smoothed series")
def smooth(
    model: ModelFile,
    data: Any,
    out: Annotated[Path, output("The file to write: .npz, .csv or .tsv.")],
    seed: Seed = 0,
) -> dict[str, Any]:
    """Denoise DATA and fill its gaps, with the latent states and the gates at each step."""
    from palrnn.cli.series_files import check_series_path, write_series

    check_series_path(out, several=True)
    loaded = palrnn.load_model(model)
    result = palrnn.smooth(loaded, data, seed=seed)
    latent = {"states": result.states, "gates": result.gates}
    bands = {"mean": result.mean, "sd": result.sd}
    write_series(out, "smoothed series", result.series, bands, latent)
    sizes = {key: array.shape[1] for key, array in latent.items()}
    return {"out": out, "steps": len(result.mean), "channels": result.channels, **sizes}


def _numbers(flag: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{flag} takes numbers with commas between them, not {text!r}") from None


def _numbers_or_file(texts: list[str] | None) -> list[float] | Path | None:
    if not texts:
        return None
    try:
        return _numbers("", ",".join(texts))
    except InputError:
        if len(texts) > 1:
            raise InputError("the inputs of a run come in one file, or as numbers") from None
        return Path(texts[0])
