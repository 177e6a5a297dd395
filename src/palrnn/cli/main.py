"""The `palrnn` command: logging, and turning failures into one message and an exit status."""

import io
import logging
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import palrnn
from palrnn.cli.app import app
from palrnn.support.errors import Diverged, InputError
from palrnn.support.text import visible

BAD_INPUT = 2
# In the order of --help. Each module registers its command, and imports nothing heavy to do so.
_COMMANDS = (
    "inspect fit lyapunov forecast backtest smooth generate evaluate report equations "
    "attractors simplify regions evidence curvature finetune import_ export init"
)
for _name in _COMMANDS.split():
    import_module(f"palrnn.cli.{_name}")


class _Messages(logging.Handler):
    """Says each thing once, above any progress bar, and takes none of it for markup."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from palrnn.analysis import warning
        from palrnn.support.console import console

        text = ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
        # A result's own warnings wait until its answer is printed.
        if text not in self._said and record.name != warning.logger.name:
            self._said.add(text)
            console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"palrnn {palrnn.__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Its encoding may lack λ, or a channel's name.
            stream.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("palrnn"), _Messages()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        app(arguments, prog_name="palrnn")
    except InputError as error:
        print(visible(f"error: {error}"), file=sys.stderr)
        sys.exit(1 if isinstance(error, Diverged) else BAD_INPUT)
    except (OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(1)
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
