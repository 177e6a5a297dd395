"""The steps that the Snakefile runs. Each imports only what its environment has."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.attractors.systems import LORENZ63, LORENZ96, MAPS, read_systems, write_systems
from palrnn.support.files import write_text

app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def collect(out: Path) -> None:
    from benchmarks.attractors.collection import dysts_flows

    write_systems(out, [*dysts_flows(), *MAPS, LORENZ63, LORENZ96])


@app.command()
def simulate(systems: Path, half: str, out: Path) -> None:
    from benchmarks.attractors import scoring, truth

    for system in read_systems(systems):
        if system.half == half:
            truth.simulate(system, scoring.ROWS).save(out / f"{system.name}.npz")


@app.command()
def record(
    systems: Path, truths: Path, suite: str, part: int, recordings: Path, targets: Path
) -> None:
    import numpy as np

    from benchmarks.attractors import cases, scoring
    from benchmarks.attractors.truth import Truth

    recordings.mkdir(parents=True, exist_ok=True)
    targets.mkdir(parents=True, exist_ok=True)
    kept = []
    for case in cases.suite_cases(read_systems(systems), json.loads(suite), truths.name, part):
        truth = Truth.load(truths / f"{case.system}.npz")
        if truth.flaw:
            continue
        np.save(recordings / f"{case.name}.npy", cases.record(case, truth))
        if not (target := targets / f"{case.system}.npz").exists():
            scoring.make_target(truth, case.scalar).save(target)
        kept.append(case)
    cases.write_cases(recordings, kept)


@app.command()
def fit_peer(method: str, recordings: Path, out: Path) -> None:
    from benchmarks.attractors import cases, peers

    for case in cases.read_cases(recordings):
        files = recordings / f"{case.name}.npy", out / f"{case.name}.runs.npz"
        _write_row(out / f"{case.name}.json", peers.fit_peer(method, case, *files))


@app.command()
def fit_palrnn(method: str, recordings: Path, out: Path) -> None:
    from benchmarks.attractors import commands

    recipe = json.loads(method)
    out.mkdir(parents=True, exist_ok=True)
    # Not by way of cases.py: a child's peak memory starts at its parent's, so this stays small.
    for recording in sorted(recordings.glob("*.npy")):
        model = out / f"{recording.stem}.model.npz"
        row = commands.fit_palrnn(recipe["options"], recipe["finetune"], recording, model)
        _write_row(out / f"{recording.stem}.json", row)


@app.command()
def score(recordings: Path, targets: Path, fits: Path, rows: Path, excerpts: Path) -> None:
    from benchmarks.attractors import cases, scoring
    from palrnn.support.files import write_arrays

    table, shown = [], {}
    for case in cases.read_cases(recordings):
        target = scoring.Target.load(targets / f"{case.system}.npz")
        runs = scoring.FreeRuns.none()
        if (path := fits / f"{case.name}.runs.npz").exists():
            runs = scoring.FreeRuns.load(path)
        elif (path := fits / f"{case.name}.model.npz").exists():
            from benchmarks.attractors.models import free_runs

            runs = free_runs(path)
        fitted = json.loads((fits / f"{case.name}.json").read_text(encoding="utf-8"))
        table.append(asdict(case) | scoring.score(runs, target) | fitted)
        shown[case.system] = scoring.excerpts(runs, target)
    _write_row(rows, table)
    write_arrays(excerpts, shown)


@app.command()
def describe(systems: Path, truths: list[Path], out: Path) -> None:
    from benchmarks.attractors import tables

    tables.write_table(out, tables.system_table(read_systems(systems), truths))


@app.command()
def gather(rows: list[Path], out: Path) -> None:
    from benchmarks.attractors import tables

    tables.write_table(out, tables.case_table(rows))


@app.command()
def draw(
    table: Path, excerpts: list[Path], out: Path, half: Annotated[str, typer.Option()]
) -> None:
    from benchmarks.attractors import gallery, tables

    gallery.draw(tables.read_cases(table), excerpts, half, out)


@app.command()
def page(results: Path, documents: list[Path]) -> None:
    from benchmarks.attractors.page import refreshed

    for document in documents:
        write_text(document, refreshed(document.read_text(encoding="utf-8"), results))


def _write_row(path: Path, row: Any) -> None:
    write_text(path, json.dumps(row, indent=1))


app()
