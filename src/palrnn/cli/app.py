"""What every command has in common: reading DATA, checking --out, and printing the result."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from palrnn.cli.options import READING, DataFiles, Force, Json, Verbose
from palrnn.cli.output import Output, print_json
from palrnn.support.errors import Diverged, InputError

Command = Callable[..., Output]

app = typer.Typer(
    help="Learn a chaotic system from a noisy recording, and know how far to trust the model.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Plain help prints several times sooner.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def command(name: str, writes: str = "") -> Callable[[Command], Command]:
    """Register a function that returns what it has to print.

    It gains --json and --verbose, and is told of the latter if it has a parameter `verbose`. With
    a parameter `data`, it gains the reading options too, and is called with the Series that they
    give. If it `writes` a kind of file to `out`, it gains --force.
    """

    def register(function: Command) -> Command:
        def run(as_json: bool, verbose: bool, force: bool = False, **given: Any) -> None:
            from palrnn.cli.out_file import checked_out

            if given.get("out") is not None:
                given["out"] = checked_out(name, writes, given, force)
            if given.get("figure") is not None:
                checked_out(name, "figure", given, force, "figure")
            if "data" in given:
                options = {key: given.pop(own) for key, own in _reading_names(function).items()}
                given["data"] = _read(given["data"], options, given.get("model"))
            if "verbose" in inspect.signature(function).parameters:
                given["verbose"] = verbose
            try:
                output = function(**given)
            except Diverged as error:
                if as_json:
                    lost = {"row": error.row} if error.row else {"loss": None}
                    print_json({"status": "diverged", **lost, "error": str(error)})
                raise
            output.show(as_json, verbose)

        parameters = _parameters(function)
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name, help=function.__doc__)(run)
        return function

    return register


def _parameters(function: Command) -> list[inspect.Parameter]:
    keyword = inspect.Parameter.KEYWORD_ONLY
    own = {
        name: parameter.replace(kind=keyword)
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "verbose"
    }
    added = [
        inspect.Parameter("as_json", keyword, default=False, annotation=Json),
        inspect.Parameter("verbose", keyword, default=False, annotation=Verbose),
    ]
    if "out" in own:
        added += [inspect.Parameter("force", keyword, default=False, annotation=Force)]
    if "data" in own:
        if own["data"].default is inspect.Parameter.empty:
            own["data"] = own["data"].replace(annotation=DataFiles)
        added += [
            inspect.Parameter(name, keyword, default=None, annotation=READING[key])
            for key, name in _reading_names(function).items()
        ]
    return [*own.values(), *added]


def _reading_names(function: Command) -> dict[str, str]:
    """A command with --inputs of its own takes those of its recording as --past-inputs."""
    own = inspect.signature(function).parameters
    return {key: f"past_{key}" if key in own else key for key in READING}


def _read(paths: list[Path] | None, options: dict[str, Any], model: Path | None) -> Any:
    from palrnn.api.read import read

    if not paths:
        return None
    if options["columns"] is not None:
        options["columns"] = [name.strip() for name in options["columns"].split(",")]
    if options["inputs"]:
        options["inputs"] = [name.strip() for text in options["inputs"] for name in text.split(",")]
    if model is None:
        return read(paths, **options)
    from palrnn.api.alignment import placed_for
    from palrnn.model.file import load_model

    try:
        loaded = load_model(model)
    except InputError:
        read(paths, **options)  # If the two were swapped, this says so.
        raise
    # The model knows which columns are its inputs.
    return placed_for(loaded, paths, **options).given
