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
from benchmarks.sensor.scoring import Flow, Neurons, Row, fitted, of_control
from palrnn.support.seeds import generator

FLOWS = 20
_ROW, _MODEL = "row.json", "model.npz"
_PLAIN_NOISES = ("White", "Coloured", "Pink", "Walk")
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def fit(systems: Path, truths: Path, corruption: str, number: int, out: Path) -> None:
    """The flows are the chaotic ones of a half, spread evenly over their order by name."""
    flows = [s for s in read_systems(systems) if s.half == truths.name and family(s) == "flows"]
    known = {s.name: Truth.load(truths / f"{s.name}.npz") for s in flows if not s.excluded}
    names = sorted(n for n, one in known.items() if not one.flaw and one.exponents[0] > NEUTRAL)
    name = names[number * len(names) // FLOWS]
    out.mkdir(parents=True, exist_ok=True)
    data = _case(known[name], name, corruption).data
    _write(out / _ROW, name, corruption, partial(fitted, data, known[name], out / _MODEL))


@app.command()
def score(truths: Path, fit: Path, out: Path) -> None:
    row = json.loads((fit / _ROW).read_text("utf-8"))
    if (fit / _MODEL).exists():
        case = _case(Truth.load(truths / f"{row['system']}.npz"), row["system"], row["corruption"])
        row |= case.scores(palrnn.load_model(fit / _MODEL))
    out.write_text(json.dumps(row), "utf-8")


def _case(truth: Truth, name: str, corruption: str) -> Flow | Neurons:
    rng = generator("sensor benchmark", name, corruption)
    if corruption.endswith("-neurons"):
        return Neurons(truth, int(corruption.removesuffix("-neurons")), rng)
    return Flow(truth, corruption, rng)


@app.command()
def control(half: str, corruption: str, number: int, out: Path) -> None:
    """The controls are those of the chaos benchmark, without the noises that it bends."""
    own = [c for c in CONTROLS if c.half == half and (c.kind != "noise" or c.name in _PLAIN_NOISES)]
    rng = generator("sensor benchmark", (one := own[number]).name, corruption)
    _write(out, one.name, corruption, partial(of_control, one, corruption, rng), one.kind)


def _write(
    out: Path, name: str, corruption: str, scored: Callable[[], Row], kind: str = "chaotic"
) -> None:
    try:
        row = scored()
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
