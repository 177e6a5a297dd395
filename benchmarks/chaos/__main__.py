"""The steps that the Snakefile runs. Each imports only what its environment has."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import typer

from benchmarks.chaos.cases import Case, cases
from palrnn.support.arrays import Values
from palrnn.support.files import write_text

app = typer.Typer(pretty_exceptions_enable=False)
_TIMED_EVERY = 5


@app.command()
def answer(systems: Path, truths: Path, part: int, parts: int, out: Path) -> None:
    from benchmarks.chaos.answers import answered, warm_up

    warm_up()
    own = islice(enumerate(cases(systems, truths)), part, None, parts)
    _write(out, [answered(*case, with_fit=number % _TIMED_EVERY == 0) for number, case in own])


@app.command()
def tune_peer(systems: Path, truths: Path, out: Path) -> None:
    from benchmarks.chaos.peer import best_settings, estimates

    rows = [
        {"family": case.family, "true": case.exponents[0], **estimates(case, values)}
        for case, values in _chaotic(systems, truths)
    ]
    _write(out, best_settings(rows))


@app.command()
def ask_peer(systems: Path, truths: Path, settings: Path, out: Path) -> None:
    from benchmarks.chaos.peer import estimates

    chosen, rows = json.loads(settings.read_bytes()), []
    for case, values in _chaotic(systems, truths):
        found = estimates(case, values, own := chosen[case.family])
        rows.append({"name": case.name} | {method: found[method][own[method]] for method in own})
    _write(out, rows)


@app.command()
def gather(peer: Path, answers: list[Path], table: Path, summary: Path) -> None:
    from benchmarks.attractors.tables import write_table
    from benchmarks.chaos.tables import case_table, summary_table

    rows = case_table(answers, peer)
    write_table(table, rows)
    write_table(summary, summary_table(rows))


def _chaotic(systems: Path, truths: Path) -> Iterator[tuple[Case, Values]]:
    return ((case, values) for case, values, _ in cases(systems, truths) if case.kind == "chaotic")


def _write(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1))


app()
