"""The log of a rule's script."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from palrnn.support.errors import InputError


@contextmanager
def logged(snakemake: Any) -> Iterator[None]:
    """Send all output to the rule's log, and end on bad input with its message alone."""
    with open(snakemake.log[0], "w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("palrnn").setLevel(logging.INFO)
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
