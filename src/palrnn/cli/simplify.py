"""`palrnn simplify`."""

from pathlib import Path
from typing import Annotated

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.model_output import described
from palrnn.cli.options import HeldInputs, ModelFile, ModelOut, Seed
from palrnn.cli.output import Output, attributes


@command("simplify", writes="model")
def simplify(
    model: ModelFile,
    out: ModelOut,
    gates: Annotated[
        int | None, typer.Option(help="Try only so many ReLUs.  [default: from 1 up to 16]")
    ] = None,
    at: HeldInputs = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .png or .pdf file to draw it in.")
    ] = None,
    seed: Seed = 0,
) -> Output:
    """The almost-linear RNN with the fewest ReLUs that keeps the attractor."""
    result = palrnn.simplify(model, gates=gates, at=at, seed=seed, out=out, figure=figure)
    record = described(result.model, out) | attributes(result, "model", "original_run")
    drawn = f" Wrote the figure to {figure}." if figure else ""
    return Output(record, result.summary(), f"Wrote the model to {out}.{drawn}")
