"""`palrnn smooth`."""

from pathlib import Path
from typing import Annotated, Any

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import (
    ModelFile,
    Seed,
    output,
)
from palrnn.cli.output import Output, clock_of, series_summary


@command("smooth", writes="smoothed series")
def smooth(
    model: ModelFile,
    data: Any,
    verbose: bool,
    out: Annotated[
        Path | None, output("The file to write: .npz, .csv or .tsv.  [default: print a table]")
    ] = None,
    seed: Seed = 0,
) -> Output:
    """Denoise DATA and fill its gaps, with the latent states and the gates at each step."""
    from palrnn.io.write import check_series_path, write_series

    if out:
        check_series_path(out, several=True)
    result = palrnn.smooth(model, data, seed=seed)
    series, latent = result.series, {"states": result.states, "gates": result.gates}
    record: dict[str, Any] = {"out": out, "steps": series.steps, "channels": result.channels}
    record |= {key: array.shape[1] for key, array in latent.items()}
    record |= {"lengths": result.lengths, "warnings": result.warnings}
    if not out:
        table = series_summary(result.summary(), series, result.arrays, verbose)
        return Output({**record, **result.arrays, **clock_of(series)}, table)
    write_series(out, "smoothed series", series, result.arrays, latent)
    return Output(record, result.summary(), f"Wrote them, with the states and gates, to {out}.")
