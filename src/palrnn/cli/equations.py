"""`palrnn equations`."""

from typing import Annotated, Any

import typer

import palrnn
from palrnn.cli.app import command
from palrnn.cli.options import FigureOut, ModelFile, Seed
from palrnn.cli.output import Output, attributes
from palrnn.results.summary import Summary


def _terms(description: str) -> Any:
    return typer.Option(metavar="[CHANNEL:]TERM,...", help=description)


@command("equations", writes="figure")
def equations(
    model: ModelFile,
    data: Any,
    terms: Annotated[
        list[str] | None, _terms("More terms to choose among, such as 'sin(x)'.")
    ] = None,
    require: Annotated[list[str] | None, _terms("Terms that must be used.")] = None,
    forbid: Annotated[list[str] | None, _terms("Terms that must not be used.")] = None,
    degree: Annotated[
        int | None, typer.Option(help="Of the polynomials.  [default: 3, or less if too many]")
    ] = None,
    kind: Annotated[
        str | None, typer.Option(metavar="flow|map", help="[default: chosen from the data]")
    ] = None,
    order: Annotated[
        int | None,
        typer.Option(help="2 or 3 adds x_dot and x_ddot as states.  [default: if they are needed]"),
    ] = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print the equations in LaTeX.")] = False,
    out: FigureOut = None,
    seed: Seed = 0,
) -> Output:
    """Sparse equations of a recording, in its own names and units."""
    rules: dict[str, Any] = {"terms": terms or (), "require": require or (), "forbid": forbid or ()}
    form: dict[str, Any] = {"degree": degree, "kind": kind, "order": order}
    result = palrnn.equations(model, data, **rules, **form, seed=seed, out=out)
    record, summary = attributes(result, "expressions", "denoised", "runs"), result.summary()
    if latex:
        summary = Summary([f"% {result.reason}", result.latex], (), result.warnings)
    if not out:
        return Output(record, summary)
    return Output({"out": out, **record}, summary, f"{'% ' * latex}Wrote the figure to {out}.")
