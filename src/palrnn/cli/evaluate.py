"""`palrnn evaluate`."""

from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import (
    ModelFile,
    Seed,
    setting,
)
from palrnn.cli.output import Output, attributes
from palrnn.settings.dynamics import DynamicsSettings


@command("evaluate")
def evaluate(
    model: ModelFile,
    data: Any,
    steps: Annotated[int | None, setting(DynamicsSettings, "steps")] = None,
    starts: Annotated[int | None, setting(DynamicsSettings, "starts")] = None,
    exponents: Annotated[int | None, setting(DynamicsSettings, "exponents")] = None,
    burn_in: Annotated[int | None, setting(DynamicsSettings, "burn_in")] = None,
    estimator: Annotated[str | None, setting(DynamicsSettings, "estimator")] = None,
    bins: Annotated[int | None, setting(DynamicsSettings, "bins")] = None,
    smoothing: Annotated[float | None, setting(DynamicsSettings, "smoothing")] = None,
    horizon: Annotated[
        int | None,
        typer.Option(help="Steps ahead for the prediction error.  [default: 20, or 1 for a map]"),
    ] = None,
    seed: Seed = 0,
) -> Output:
    """Attractor and spectrum scores, Lyapunov exponents and status.

    Scores compare noisy runs with DATA, and floors compare one half of DATA with the other.
    Exponents and status are those of the noise-free model. Baselines stand beside the scores.
    """
    result = palrnn.evaluate(**locals())
    return Output(attributes(result), result.summary())
