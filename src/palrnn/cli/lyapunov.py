"""`palrnn lyapunov`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import Budget, FigureOut, Seed, Sensor
from palrnn.cli.output import Output, attributes


@command("lyapunov", writes="figure")
def lyapunov(
    data: Any,
    out: FigureOut = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A model of DATA from `fit`, in place of the search."),
    ] = None,
    budget: Budget = None,
    states: Annotated[
        int | None, typer.Option(help="States of the model.  [default: chosen from the data]")
    ] = None,
    sensor: Sensor = None,
    seed: Seed = 0,
) -> Output:
    """Say whether a recording is chaotic, and give its exponents with 95% intervals.

    It fits seven models on all cores. An open end of an interval is one that the data cannot bound.
    """
    result = palrnn.lyapunov(
        data, model=model, budget=budget, states=states, sensor=sensor, seed=seed, out=out
    )
    record = attributes(result, "model", "members", "recording")
    if not out:
        return Output(record, result.summary())
    return Output({"out": out, **record}, result.summary(), f"Wrote the figure to {out}.")
