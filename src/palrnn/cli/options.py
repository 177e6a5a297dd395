"""Options that several commands share, with their help taken from the settings."""

from pathlib import Path
from typing import Annotated, Any

import typer

from palrnn.settings.base import Settings
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

BY_SIZE = "by the problem's size"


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
FigureOut = Annotated[
    Path | None,
    typer.Option("--out", "-o", metavar="FIGURE", help="A .png or .pdf file to draw it in."),
]
Sensor = Annotated[
    str | None,
    typer.Option(
        metavar="PART,...",
        help="Force colour, drift, hum=PERIOD, root, log or counts. Forbid with no-colour, "
        "no-drift, no-hum, no-transform, no-counts, or white for all others.  "
        "[default: chosen from the data]",
    ),
]
AtTimes = Annotated[
    str | None,
    typer.Option(
        metavar="T,...",
        help="Give only these times, after the data's last row or else the run's first.",
    ),
]
Budget = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="Fit for about this long at most.  [default: a fixed amount of work]",
    ),
]
Seed = Annotated[int, typer.Option(help="Seed of all random draws.")]
Device = Annotated[
    str, typer.Option(help="auto, cpu or cuda. auto takes a GPU only for 16 trainings or more.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Let --out replace a file that palrnn did not write.")
]
SeriesOut = Annotated[
    Path | None, output("The file to write: .npy, .npz, .csv or .tsv.  [default: print a table]")
]
ComingInputs = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE|U,...",
        help="The model's inputs: a file with a row for each step, or constant values.",
    ),
]
HeldInputs = Annotated[
    str | None, typer.Option(metavar="U,...", help="Hold the inputs at these values or labels.")
]
UnusedSeed = Annotated[int, typer.Option(help="No effect: this command draws nothing.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Print the details too.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]

READING: dict[str, Any] = {
    "columns": Annotated[str | None, setting(ReadSettings, "columns", metavar="A,B,...")],
    "inputs": Annotated[list[str] | None, setting(ReadSettings, "inputs", metavar="A,B,...|FILE")],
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


def numbers(flag: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{flag} takes numbers with commas between them, not {text!r}") from None


def numbers_or_file(texts: list[str] | None) -> list[float] | Path | None:
    if not texts:
        return None
    try:
        return numbers("", ",".join(texts))
    except InputError:
        if len(texts) > 1:
            raise InputError("the inputs of a run come in one file, or as numbers") from None
        return Path(texts[0])
