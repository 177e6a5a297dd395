"""Options that several commands share, with their help taken from the settings."""

from pathlib import Path
from typing import Annotated, Any

import typer

from palrnn.settings.base import Settings
from palrnn.settings.reading import ReadSettings


def setting(kind: type[Settings], field: str, *flags: str, default: str = "", **more: Any) -> Any:
    """An option that is None unless given, so that the setting's own default applies."""
    declared = kind.model_fields[field]
    shown = default or ("" if declared.default in (None, ()) else declared.default)
    suffix = "" if shown == "" else f"  [default: {shown}]"
    return typer.Option(*flags, help=f"{declared.description}{suffix}", show_default=False, **more)


def output(description: str) -> Any:
    """Stays text until it is checked, since a Path forgets the slash that ends a folder's name."""
    return typer.Option("--out", "-o", metavar="FILE", parser=str, help=description)


ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file (.npz).")]
DataFiles = Annotated[
    list[Path],
    typer.Argument(metavar="DATA", help="Recordings in any format, a trial or more each."),
]
ModelOut = Annotated[Path, output("The model file to write (.npz).")]
Seed = Annotated[int, typer.Option(help="Seed of all random draws.")]
Device = Annotated[
    str, typer.Option(help="auto, cpu or cuda. auto takes a GPU only for 16 trainings or more.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Let --out replace a file that palrnn did not write.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]

READING: dict[str, Any] = {
    "columns": Annotated[str | None, setting(ReadSettings, "columns", metavar="A,B,…")],
    "inputs": Annotated[list[str] | None, setting(ReadSettings, "inputs", metavar="A,B,…|FILE")],
    "time_column": Annotated[str | None, setting(ReadSettings, "time_column")],
    "trial_column": Annotated[str | None, setting(ReadSettings, "trial_column")],
    "key": Annotated[str | None, setting(ReadSettings, "key")],
    "transpose": Annotated[bool | None, setting(ReadSettings, "transpose")],
    "axes": Annotated[str | None, setting(ReadSettings, "axes", metavar="A,B,C")],
    "header": Annotated[bool | None, setting(ReadSettings, "header")],
    "skip_rows": Annotated[int | None, setting(ReadSettings, "skip_rows")],
    "encoding": Annotated[str | None, setting(ReadSettings, "encoding")],
    "decimal": Annotated[str | None, setting(ReadSettings, "decimal")],
    "missing": Annotated[list[str] | None, setting(ReadSettings, "missing")],
    "dt": Annotated[float | None, setting(ReadSettings, "dt")],
}
