"""Commands that measure a model against data: evidence, curvature, evaluate and report.

The first three have the parameters of their public functions, and pass them all on.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import Device, ModelFile, Seed, output, setting
from palrnn.settings.curvature import CurvatureSettings
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence import EvidenceSettings

_BY_SIZE = "by the problem's size"


@command("evidence")
def evidence(
    model: ModelFile,
    data: Any,
    window: Annotated[int | None, setting(EvidenceSettings, "window")] = None,
    windows: Annotated[int | None, setting(EvidenceSettings, "windows", default="all")] = None,
    particles: Annotated[
        int | None, setting(EvidenceSettings, "particles", default=_BY_SIZE)
    ] = None,
    repeats: Annotated[int | None, setting(EvidenceSettings, "repeats", default=_BY_SIZE)] = None,
    seed: Seed = 0,
    device: Device = "auto",
) -> dict[str, Any]:
    """Log evidence per step, in the data's own units."""
    return vars(palrnn.evidence(**locals()))


@command("curvature")
def curvature(
    model: ModelFile,
    data: Any,
    window: Annotated[int | None, setting(CurvatureSettings, "window")] = None,
    windows: Annotated[int | None, setting(CurvatureSettings, "windows", default=_BY_SIZE)] = None,
    tau: Annotated[
        int | None, typer.Option(help="Forcing interval.  [default: the model's]")
    ] = None,
    paths: Annotated[int | None, setting(CurvatureSettings, "paths", default=_BY_SIZE)] = None,
    particles: Annotated[
        int | None, setting(CurvatureSettings, "particles", default=_BY_SIZE)
    ] = None,
    probes: Annotated[int | None, setting(CurvatureSettings, "probes", default=_BY_SIZE)] = None,
    seed: Seed = 0,
    device: Device = "auto",
) -> dict[str, Any]:
    """Curvature of ITF and of the evidence, and the gap between them."""
    return vars(palrnn.curvature(**locals()))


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
) -> dict[str, Any]:
    """Attractor and spectrum scores, Lyapunov exponents and status.

    Scores compare noisy runs with DATA, and floors compare one half of DATA with the other.
    Exponents and status are those of the noise-free model. Baselines stand beside the scores.
    """
    return vars(palrnn.evaluate(**locals()))


@command("report", writes="page")
def report(
    model: ModelFile,
    data: Any,
    out: Annotated[Path, output("The page.")] = Path("report.html"),
    title: Annotated[str | None, typer.Option(help="The page's title.")] = None,
    seed: Seed = 0,
) -> dict[str, Any]:
    """Write one self-contained HTML page on a model and its data."""
    title = title or f"{model.name} against {Path(data.origins[0].source).name}"
    return {"out": out, "warnings": palrnn.write_report(model, data, out, title=title, seed=seed)}
