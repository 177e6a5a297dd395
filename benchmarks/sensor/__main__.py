"""The steps of the sensor benchmark, as its Snakefile calls them."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

import palrnn
from benchmarks.attractors.cases import family
from benchmarks.attractors.systems import read_systems
from benchmarks.attractors.tables import NEUTRAL
from benchmarks.attractors.truth import Truth
from benchmarks.sensor.corruptions import corrupted
from palrnn.support.seeds import generator

ROWS, FLOWS = 20_000, 20
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def score(systems: Path, truths: Path, corruption: str, number: int, out: Path) -> None:
    """The flows are the chaotic ones of a half, spread evenly over their order by name."""
    flows = [s for s in read_systems(systems) if s.half == truths.name and family(s) == "flows"]
    known = {s.name: Truth.load(truths / f"{s.name}.npz") for s in flows if not s.excluded}
    names = sorted(n for n, one in known.items() if not one.flaw and one.exponents[0] > NEUTRAL)
    name = names[number * len(names) // FLOWS]
    row = {"system": name, "corruption": corruption, **_scores(known[name], name, corruption)}
    out.write_text(json.dumps(row), "utf-8")


def _scores(truth: Truth, name: str, corruption: str) -> dict[str, Any]:
    rng = generator("sensor benchmark", name, corruption)
    times, values, signal = corrupted(truth.stretches[0], ROWS, corruption, rng)
    table, started = pd.DataFrame(values).add_prefix("x").assign(time=times), time.process_time()
    try:
        fit = palrnn.fit(table)
    except palrnn.InputError as error:
        return {"quality": "failed", "sensor": str(error)}
    row = {"cpu_seconds": time.process_time() - started, "quality": fit.quality}
    row |= {"method": fit.method, "sensor": "; ".join(fit.sensor)}
    smoothed = palrnn.smooth(fit.model, table)
    errors = smoothed.mean - signal
    if corruption == "drift":  # No recording can tell a constant from the system's own mean.
        errors -= errors.mean(axis=0)
    row["band_holds"] = float(np.mean(np.abs(errors) <= 1.96 * smoothed.sd))
    return row | {"exponent_ratio": fit.lyapunov[0] / truth.exponents[0]}


@app.command()
def gather(rows: list[Path], out: Path) -> None:
    table = pd.DataFrame([json.loads(row.read_text("utf-8")) for row in rows])
    table.to_csv(out, index=False, float_format="%.4g")


if __name__ == "__main__":
    app()
