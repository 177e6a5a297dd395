"""`palrnn init`."""

from pathlib import Path
from typing import Annotated

import typer

from palrnn.cli.app import command
from palrnn.cli.options import (
    UnusedSeed,
)
from palrnn.cli.output import Output
from palrnn.results.summary import Summary


@command("init")
def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Renew the rules of a study that is there already.")
    ] = False,
    seed: UnusedSeed = 0,
) -> Output:
    """Lay out the Snakemake study in a folder."""
    from palrnn.api.arguments import writable
    from palrnn.study.scaffold import init_project

    writable(directory / "Snakefile")
    files = init_project(directory, upgrade)
    trial = "snakemake --cores all --configfile config/smoke.yaml"
    answer = [f"Laid out the study in {directory} ({len(files)} files).", f"Try there: {trial}"]
    record = {"directory": directory, "files": len(files), "try_there": trial}
    return Output(record, Summary(answer, map(str, files)))
