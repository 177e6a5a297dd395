"""`palrnn curvature`."""

from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import (
    BY_SIZE,
    Device,
    ModelFile,
    Seed,
    setting,
)
from palrnn.cli.output import Output, attributes
from palrnn.settings.curvature import CurvatureSettings


@command("curvature")
def curvature(
    model: ModelFile,
    data: Any,
    window: Annotated[int | None, setting(CurvatureSettings, "window")] = None,
    windows: Annotated[int | None, setting(CurvatureSettings, "windows", default=BY_SIZE)] = None,
    tau: Annotated[
        int | None, typer.Option(help="Forcing interval.  [default: the model's]")
    ] = None,
    paths: Annotated[int | None, setting(CurvatureSettings, "paths", default=BY_SIZE)] = None,
    particles: Annotated[
        int | None, setting(CurvatureSettings, "particles", default=BY_SIZE)
    ] = None,
    probes: Annotated[int | None, setting(CurvatureSettings, "probes", default=BY_SIZE)] = None,
    seed: Seed = 0,
    device: Device = "auto",
) -> Output:
    """Curvature of ITF and of the evidence, and the gap between them."""
    result = palrnn.curvature(**locals())
    return Output(attributes(result), result.summary())
