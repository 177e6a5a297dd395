"""`palrnn regions`."""

from typing import Annotated

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import (
    ModelFile,
    Seed,
    setting,
)
from palrnn.cli.output import Output, attributes
from palrnn.settings.dynamics import DynamicsSettings


@command("regions")
def regions(
    model: ModelFile,
    steps: Annotated[int | None, setting(DynamicsSettings, "steps")] = None,
    seed: Seed = 0,
) -> Output:
    """Linear regions visited, their transitions, and fixed points."""
    result = palrnn.regions(model, steps=steps, seed=seed)
    return Output(attributes(result), result.summary())
