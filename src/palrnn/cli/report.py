"""`palrnn report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import (
    ModelFile,
    Seed,
    output,
)
from palrnn.cli.output import Output
from palrnn.results.summary import Summary, counted


@command("report", writes="page")
def report(
    model: ModelFile,
    data: Any,
    out: Annotated[Path, output("The page.")] = Path("report.html"),
    title: Annotated[str | None, typer.Option(help="The page's title.")] = None,
    simplify: Annotated[
        bool, typer.Option("--simplify", help="Add the smallest network, which takes far longer.")
    ] = False,
    seed: Seed = 0,
) -> Output:
    """Write one self-contained HTML page on a model and its data."""
    title = title or f"{model.name} against {Path(data.origins[0].source).name}"
    warnings = palrnn.write_report(model, data, out, title=title, simplify=simplify, seed=seed)
    answer = f"Wrote the report to {out}, with {counted(len(warnings), 'warning')}."
    return Output({"out": out, "warnings": warnings}, Summary([answer], (), warnings))
