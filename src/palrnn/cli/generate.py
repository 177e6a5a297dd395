"""`palrnn generate`."""

from dataclasses import replace
from pathlib import Path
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
)
from palrnn.cli.output import Output, series_summary
from palrnn.results.summary import Summary


@command("generate", writes="series")
def generate(
    model: ModelFile,
    verbose: bool,
    out: SeriesOut = None,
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
    inputs: ComingInputs = None,
    start: Annotated[
        str | None, typer.Option(metavar="X,Y,...", help="Begin at these values of the channels.")
    ] = None,
    state: Annotated[
        str | None, typer.Option(metavar="Z,...", help="Begin at this latent state.")
    ] = None,
    data: Annotated[
        list[Path] | None,
        typer.Option("--after", "--from", metavar="DATA", help="Go on from this recording's end."),
    ] = None,
    states: Annotated[bool, typer.Option("--states", help="Write the latent states too.")] = False,
    times: AtTimes = None,
    seed: Seed = 0,
) -> Output:
    """Let a model run freely, in the data's own units.

    The options for reading data apply to --after.
    """
    import numpy as np

    from palrnn.api.alignment import as_modelled, continuation, model_layout, read_for
    from palrnn.data.uneven import after_last
    from palrnn.io.write import check_series_path, write_series
    from palrnn.results.frames import extent, span

    if out:
        check_series_path(out, several=states)
    loaded = palrnn.load_model(model)
    result = palrnn.generate(
        loaded,
        steps,
        stochastic=stochastic,
        burn_in=burn_in,
        inputs=numbers_or_file(inputs),
        start=numbers("--start", start),
        state=numbers("--state", state),
        after=data,
        states=states,
        times=(at := numbers("--times", times)),
        seed=seed,
    )
    values, others = (result[0], {"states": result[1]}) if states else (result, None)
    after: Any = data and as_modelled(loaded, read_for(loaded, data))
    layout = continuation(after, values) if data else model_layout(loaded, values)
    if at is not None:
        own = after_last(after, -1, np.asarray(at)) if data else np.asarray(at)
        layout = replace(layout, times=(own,))
    # A free run has no recording's clock, and without units it is a bare table of the channels.
    timed = bool(data or times) or any(layout.units)
    record = {"out": out, "steps": len(values), "channels": layout.channels, "status": "finite"}
    noise = "with" if stochastic else "without"
    summary = Summary([f"Generated {extent(layout)}{span(layout)}, {noise} noise."])
    if not out:
        table = series_summary(summary, layout, {"data": values}, verbose)
        return Output({**record, "data": values, **(others or {})}, table)
    write_series(out, "series", layout, {"data": values}, others, timed=timed)
    return Output(record, summary, f"Wrote the run{' and its states' * states} to {out}.")
