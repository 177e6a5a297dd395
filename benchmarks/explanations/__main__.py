"""The steps that the Snakefile runs. Each imports only what its environment has."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import typer

from benchmarks.attractors.cases import Case, family, record
from benchmarks.attractors.systems import read_systems
from benchmarks.attractors.truth import Truth
from benchmarks.explanations.laws import polynomial_law
from palrnn.support.files import write_text

ROWS, PARTS = 50_000, 4
_METHODS = {"palrnn": "flows", "weak-sindy": "peer"}
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def flows(systems: Path, truths: Path, method: str, noise: float, part: int, out: Path) -> None:
    """The recordings are those of the attractor benchmark."""
    scored, rows = import_module(f"benchmarks.explanations.{_METHODS[method]}").scored, []
    own = [s for s in read_systems(systems) if s.half == truths.name and family(s) == "flows"]
    laws = [(s, law) for s in own if not s.excluded and (law := polynomial_law(s))]
    for system, law in sorted(laws, key=lambda pair: pair[0].name)[part::PARTS]:
        if not (truth := Truth.load(truths / f"{system.name}.npz")).flaw:
            values = record(Case(system.name, system.half, False, False, ROWS, noise, 0.0), truth)
            case = {"system": system.name, "noise": noise, "method": method}
            rows.append(case | scored(values, system.dt, law))
    _write(out, rows)


@app.command()
def example(name: str, seed: int, out: Path) -> None:
    from benchmarks.explanations.examples import EXAMPLES

    _write(out, [{"example": name, "seed": seed} | EXAMPLES[name](seed)])


@app.command()
def pendulum(case: Path, out: Path) -> None:
    from benchmarks.explanations import examples

    _write(out, [{"example": "pendulum", "seed": 0} | examples.pendulum(case)])


@app.command()
def gather(rows: list[Path], out: Path) -> None:
    import pandas as pd

    table = pd.DataFrame([row for path in rows for row in json.loads(path.read_text("utf-8"))])
    write_text(out, table.to_csv(index=False, float_format="%.5g"))


def _write(out: Path, rows: list[dict[str, Any]]) -> None:
    write_text(out, json.dumps(rows, default=lambda value: value.item()))


if __name__ == "__main__":
    app()
