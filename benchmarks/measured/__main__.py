"""The steps of the measured benchmark, as its Snakefile calls them."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from benchmarks.measured import scoring
from benchmarks.measured.recordings import RECORDINGS, Case

COLUMNS = (
    "recording method status error error_se rmse rmse_se unit crps crps_se coverage coverage_se "
    "diverged quality dynamics cpu_seconds settings"
)
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def prepare(name: str, out: Path, folder: Path | None = None) -> None:
    from benchmarks.measured.sources import fetch

    RECORDINGS[name](partial(fetch, folder=folder)).save(out)


@app.command()
def peer(method: str, case: Path, out: Path) -> None:
    _write_row(out, case, method, scoring.score_peer(method, Case.load(case)))


@app.command()
def fit(method: str, options: str, case: Path, out: Path, runs: Path) -> None:
    model_file = out.with_suffix(".model.npz")
    row, shown = scoring.score_palrnn(json.loads(options), Case.load(case), model_file)
    np.savez(runs, **shown)
    _write_row(out, case, method, row)


@app.command()
def gather(rows: list[Path], out: Path) -> None:
    table = pd.DataFrame([json.loads(row.read_text("utf-8")) for row in rows])
    table.reindex(columns=COLUMNS.split()).to_csv(out, index=False, float_format="%.4g")


@app.command()
def draw(table: Path, cases: Path, runs: list[Path], out: Path) -> None:
    from benchmarks.measured.gallery import gallery
    from palrnn.support.plot_style import save

    found = {(path.name.split(".")[0], path.parent.name): dict(np.load(path)) for path in runs}
    names, methods = (list(dict.fromkeys(part)) for part in zip(*found, strict=True))
    data = {name: scoring.shown(Case.load(cases / f"{name}.npz")) for name in names}
    save(gallery(pd.read_csv(table), data, found, methods), out)


def _write_row(out: Path, case: Path, method: str, row: scoring.Row) -> None:
    out.write_text(json.dumps({"recording": case.stem, "method": method, **row}), "utf-8")


if __name__ == "__main__":
    app()
