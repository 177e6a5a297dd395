"""`palrnn export`."""

from pathlib import Path
from typing import Annotated

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import (
    ModelFile,
    UnusedSeed,
    output,
)
from palrnn.cli.output import Output
from palrnn.results.summary import Summary, Table, counted


@command("export", writes="state dict")
def export(
    model: ModelFile,
    out: Annotated[Path, output("The PyTorch file to write (.pt).")],
    seed: UnusedSeed = 0,
) -> Output:
    """Write a model's A, W, h and B as a PyTorch state dict."""
    from palrnn.data.preparation import model_labels

    loaded = palrnn.load_model(model)
    palrnn.export_state_dict(loaded, out)
    scaling = {"data_mean": loaded.data_mean, "data_scale": loaded.data_scale}
    way_back = f": import it with --gated {loaded.n_gated}"
    if loaded.O is not None or loaded.transform:
        way_back = ". Only the model file keeps its sensor, so importing this gives another model"
    answer = [
        f"Wrote the weights of {counted(loaded.n_latent, 'latent unit')} to {out}.",
        f"The last {loaded.n_gated:,} are gated{way_back}.",
    ]
    rows = list(
        zip(model_labels(loaded.metadata, loaded.n_channels), *scaling.values(), strict=True)
    )
    summary = Summary(answer, [Table(["channel", *scaling], rows)])
    return Output({"out": out, "gated": loaded.n_gated, **scaling}, summary)
