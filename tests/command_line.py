"""Running the `palrnn` command inside the test process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from palrnn.cli.main import main


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


def run(*arguments):
    with (
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
        pytest.raises(SystemExit) as stop,
    ):
        main([str(argument) for argument in arguments])
    return Outcome(stop.value.code, stdout.getvalue(), stderr.getvalue())


def run_json(*arguments):
    """The result of a command that must succeed and print nothing but strict JSON."""
    outcome = run(*arguments, "--json")
    assert outcome.status == 0, outcome.stderr
    return json.loads(outcome.stdout, parse_constant=pytest.fail)
