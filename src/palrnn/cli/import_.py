"""`palrnn import`."""

from pathlib import Path
from typing import Annotated

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.model_output import described
from palrnn.cli.options import (
    Device,
    ModelOut,
    Seed,
)
from palrnn.cli.output import Output
from palrnn.results.summary import Summary, counted
from palrnn.settings.data import DEFAULT_TAU


@command("import", writes="model")
def import_(
    state_dict: Annotated[Path, typer.Argument(metavar="STATE_DICT", help="A PyTorch file.")],
    out: ModelOut,
    gated: Annotated[int, typer.Option(help="Latent units with a ReLU, P: the last ones.")],
    data: Annotated[
        list[Path] | None, typer.Option(help="A recording to calibrate the noise on.")
    ] = None,
    standardize: Annotated[
        bool, typer.Option("--standardize", help="The network was trained on z-scores of --data.")
    ] = False,
    tau: Annotated[
        int, typer.Option(help="The forcing interval it was trained with.")
    ] = DEFAULT_TAU,
    seed: Seed = 0,
    device: Device = "auto",
) -> Output:
    """Make a model from a PyTorch state dict with A, W, h and B."""
    model = palrnn.import_state_dict(
        state_dict,
        gated=gated,
        data=data,
        standardize=standardize,
        tau=tau,
        seed=seed,
        device=device,
    )
    palrnn.save_model(model, out)
    warnings = model.meta.get("warnings", ())
    noise = model.meta["noise"]
    answer = [
        f"Imported {counted(model.n_latent, 'latent unit')}, {model.n_gated:,} of them gated, for "
        f"{counted(model.n_channels, 'channel')}.",
        "Its noise is a placeholder: give --data to calibrate it."
        if noise == "placeholder"
        else f"Its noise is from the data ({noise}).",
    ]
    record = {**described(model, out), "noise": noise, "warnings": warnings}
    return Output(record, Summary(answer, (), warnings), f"Wrote the model to {out}.")
