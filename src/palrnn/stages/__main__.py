"""The door that every rule goes through: python -m palrnn.stages ORDER --inputs … --outputs …"""

import argparse
import importlib
import json
import logging
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import ConfigDict, validate_call

from palrnn.stages.cards import own_card
from palrnn.support.devices import resolve_device
from palrnn.support.errors import InputError
from palrnn.support.fingerprint import value_hash

logger = logging.getLogger("palrnn.stages")
_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m palrnn.stages")
    parser.add_argument("order", type=json.loads, help="stage, code hash and settings, as JSON")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--inputs", type=Path, nargs="*", default=[])
    parser.add_argument("--outputs", type=Path, nargs="+", required=True)
    arguments = parser.parse_args()
    # These libraries read their limits on import, so stages are imported only afterwards.
    os.environ.update({f"{name}_NUM_THREADS": str(arguments.threads) for name in _THREAD_LIMITS})
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("palrnn").setLevel(logging.INFO)
    try:
        _carry_out(arguments.order, arguments.inputs, arguments.outputs)
    except InputError as error:
        logger.error("%s", error)
        return 2
    return 0


def _carry_out(order: dict[str, Any], inputs: list[Path], outputs: list[Path]) -> None:
    from palrnn.stages.job import Job

    logger.info("%s", json.dumps(order))
    root = Path(order["root"])
    locks = root / "store" / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        # A job can outlive a killed Snakemake. Its successor waits, and then finds the work stored.
        held.enter_context(FileLock(locks / f"{value_hash(str(outputs[0]))}.lock"))
        if order["device"] != "cpu":
            held.enter_context(own_card(locks))
        job = Job(root, inputs, outputs, resolve_device(order["device"]), order["more_code"])
        stage = importlib.import_module(f"palrnn.stages.{order['stage']}").run
        config = ConfigDict(arbitrary_types_allowed=True)
        validate_call(config=config)(stage)(job, **order["arguments"])


if __name__ == "__main__":
    sys.exit(main())
