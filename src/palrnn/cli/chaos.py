"""The command that says whether a recording is chaotic: lyapunov."""

from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import Seed


@command("lyapunov", writes="figure")
def lyapunov(
    data: Any,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FIGURE", help="A .png or .pdf file to draw it in."),
    ] = None,
    states: Annotated[
        int | None, typer.Option(help="States of the model.  [default: chosen from the data]")
    ] = None,
    seed: Seed = 0,
) -> dict[str, Any]:
    """Say whether a recording is chaotic, and give its exponents with 95% intervals.

    It fits ten models, on all cores. An open end of an interval is one that the data cannot bound.
    """
    result = palrnn.lyapunov(data, states=states, seed=seed, out=out)
    shown = {key: value for key, value in vars(result).items() if key not in ("model", "members")}
    written = {"out": out} if out else {}
    timed = {"time_unit": data.time_unit} if data.time_unit else {}
    warnings = shown.pop("warnings")
    return {**written, **shown, **timed, "warnings": warnings}
