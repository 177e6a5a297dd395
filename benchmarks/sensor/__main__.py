"""The steps of the sensor benchmark, as its Snakefile calls them."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import typer

import palrnn
from benchmarks.attractors.cases import family
from benchmarks.attractors.systems import read_systems
from benchmarks.attractors.tables import NEUTRAL
from benchmarks.attractors.truth import Truth
from benchmarks.chaos.controls import CONTROLS
from benchmarks.sensor.corruptions import Rng
from benchmarks.sensor.scoring import Row, of_control, of_flow, of_neurons
from palrnn.support.seeds import generator

FLOWS = 20
_PLAIN_NOISES = ("White", "Coloured", "Pink", "Walk")
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def score(systems: Path, truths: Path, corruption: str, number: int, out: Path) -> None:
    """The flows are the chaotic ones of a half, spread evenly over their order by name."""
    flows = [s for s in read_systems(systems) if s.half == truths.name and family(s) == "flows"]
    known = {s.name: Truth.load(truths / f"{s.name}.npz") for s in flows if not s.excluded}
    names = sorted(n for n, one in known.items() if not one.flaw and one.exponents[0] > NEUTRAL)
    name = names[number * len(names) // FLOWS]
    scored = partial(of_flow, known[name], corruption)
    if corruption.endswith("-neurons"):
        scored = partial(of_neurons, known[name], int(corruption.removesuffix("-neurons")))
    _write(out, name, corruption, scored)


@app.command()
def control(half: str, corruption: str, number: int, out: Path) -> None:
    """The controls are those of the chaos benchmark, without the noises that it bends."""
    own = [c for c in CONTROLS if c.half == half and (c.kind != "noise" or c.name in _PLAIN_NOISES)]
    _write(
        out, (one := own[number]).name, corruption, partial(of_control, one, corruption), one.kind
    )


def _write(
    out: Path, name: str, corruption: str, scored: Callable[[Rng], Row], kind: str = "chaotic"
) -> None:
    try:
        row = scored(generator("sensor benchmark", name, corruption))
    except palrnn.InputError as error:
        row = {"verdict": "failed", "sensor": str(error)}
    row = {"system": name, "corruption": corruption, "kind": kind, **row}
    out.write_text(json.dumps(row), "utf-8")


@app.command()
def gather(rows: list[Path], out: Path) -> None:
    table = pd.DataFrame([json.loads(row.read_text("utf-8")) for row in rows])
    table.to_csv(out, index=False, float_format="%.4g")


if __name__ == "__main__":
    app()
