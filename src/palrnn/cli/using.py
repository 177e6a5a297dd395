"""The other commands: regions, inspect, export and init."""

from pathlib import Path
from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import ModelFile, Seed, output, setting
from palrnn.settings.dynamics import DynamicsSettings

UnusedSeed = Annotated[int, typer.Option(help="No effect: this command draws nothing.")]


@command("regions")
def regions(
    model: ModelFile,
    steps: Annotated[int | None, setting(DynamicsSettings, "steps")] = None,
    seed: Seed = 0,
) -> dict[str, Any]:
    """Linear regions visited, their transitions, and fixed points."""
    return vars(palrnn.regions(model, steps=steps, seed=seed))


@command("inspect")
def inspect(data: Any, seed: UnusedSeed = 0) -> dict[str, Any]:
    """Show how DATA is read, and suggest a delay embedding."""
    from palrnn.api.inspecting import describe

    return describe(data)


@command("export", writes="state dict")
def export(
    model: ModelFile,
    out: Annotated[Path, output("The PyTorch file to write (.pt).")],
    seed: UnusedSeed = 0,
) -> dict[str, Any]:
    """Write a model's A, W, h and B as a PyTorch state dict."""
    loaded = palrnn.load_model(model)
    palrnn.export_state_dict(loaded, out)
    scaling = {"data_mean": loaded.data_mean, "data_scale": loaded.data_scale}
    return {"out": out, "gated": loaded.n_gated, **scaling}


@command("init")
def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Renew the rules of a study that is there already.")
    ] = False,
    seed: UnusedSeed = 0,
) -> dict[str, Any]:
    """Lay out the Snakemake study in a folder."""
    from palrnn.api.inputs import writable
    from palrnn.study.scaffold import init_project

    writable(directory / "Snakefile")
    files = init_project(directory, upgrade)
    trial = "snakemake --cores all --configfile config/smoke.yaml"
    return {"directory": directory, "files": len(files), "try_there": trial}
