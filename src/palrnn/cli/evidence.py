"""`palrnn evidence`."""

from typing import Annotated, Any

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
from palrnn.settings.evidence import EvidenceSettings


@command("evidence")
def evidence(
    model: ModelFile,
    data: Any,
    window: Annotated[int | None, setting(EvidenceSettings, "window")] = None,
    windows: Annotated[int | None, setting(EvidenceSettings, "windows", default="all")] = None,
    particles: Annotated[
        int | None, setting(EvidenceSettings, "particles", default=BY_SIZE)
    ] = None,
    repeats: Annotated[int | None, setting(EvidenceSettings, "repeats", default=BY_SIZE)] = None,
    seed: Seed = 0,
    device: Device = "auto",
) -> Output:
    """Log evidence per step, in the data's own units."""
    result = palrnn.evidence(**locals())
    return Output(attributes(result), result.summary())
