"""One card for each job on a machine, which Snakemake does not arrange."""

import itertools
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from socket import gethostname

from filelock import Timeout

from palrnn.support.devices import resolve_device
from palrnn.support.hashing import value_hash
from palrnn.support.locks import file_lock

_SECONDS_AT_EACH_CARD = 0.2


def visible_cards() -> list[str]:
    """Values for CUDA_VISIBLE_DEVICES, found without starting CUDA."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        cards = (card.strip() for card in listed.split(","))
        return list(itertools.takewhile(lambda card: card not in ("", "-1"), cards))
    try:
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []


@contextmanager
def own_device(requested: str, locks: Path) -> Iterator[str]:
    """`cpu` or `cuda`. A card that turns out to be unusable is given up at once."""
    if requested != "cpu":
        with own_card(locks):
            if resolve_device(requested) == "cuda":
                yield "cuda"
                return
    yield "cpu"


@contextmanager
def own_card(locks: Path) -> Iterator[None]:
    """Wait for a free card and hide the others. A kill frees it."""
    cards = visible_cards()
    if not cards or ("SLURM_JOB_ID" in os.environ and len(cards) == 1):  # Slurm gave it that one.
        yield
        return
    locks.mkdir(exist_ok=True)
    for card in itertools.cycle(cards):
        lock = file_lock(locks / f"card-{value_hash(gethostname(), card)}.lock")
        try:
            lock.acquire(timeout=_SECONDS_AT_EACH_CARD)
        except Timeout:
            continue
        break
    os.environ["CUDA_VISIBLE_DEVICES"] = card
    try:
        yield
    finally:
        lock.release()
