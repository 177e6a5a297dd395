"""`palrnn attractors`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import FigureOut, HeldInputs, ModelFile, Seed
from palrnn.cli.output import Output, attributes

Recordings = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[DATA]", help="Recordings to start from.  [default: the model's own]"),
]


@command("attractors", writes="figure")
def attractors(
    model: ModelFile,
    data: Recordings = None,
    at: HeldInputs = None,
    sweep: Annotated[
        str | None, typer.Option(metavar="INPUT", help="Draw the bifurcation diagram of an input.")
    ] = None,
    out: FigureOut = None,
    seed: Seed = 0,
) -> Output:
    """Attractors, fixed points and the shortest unstable cycles."""
    series: Any = data
    result = palrnn.attractors(model, series, at=at, sweep=sweep, seed=seed, out=out)
    record = attributes(result, "pictures")
    record["attractors"] = [attributes(one, "orbit") for one in result.attractors]
    if not out:
        return Output(record, result.summary())
    return Output({"out": out, **record}, result.summary(), f"Wrote the figure to {out}.")
