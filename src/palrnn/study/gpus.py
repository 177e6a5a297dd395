"""One GPU for each job on a machine, which Snakemake does not arrange."""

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


def visible_gpus() -> list[str]:
    """Values for CUDA_VISIBLE_DEVICES, found without starting CUDA."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        gpus = (gpu.strip() for gpu in listed.split(","))
        return list(itertools.takewhile(lambda gpu: gpu not in ("", "-1"), gpus))
    try:
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []


@contextmanager
def own_device(requested: str, locks: Path) -> Iterator[str]:
    """`cpu` or `cuda`. A GPU that turns out to be unusable is given up at once."""
    if requested != "cpu":
        with own_gpu(locks):
            if resolve_device(requested) == "cuda":
                yield "cuda"
                return
    yield "cpu"


@contextmanager
def own_gpu(locks: Path) -> Iterator[None]:
    """Wait for a free GPU and hide the others. A kill frees it."""
    if not (gpus := visible_gpus()):
        yield
        return
    # Slurm numbers the GPUs of each allocation from 0.
    machine = gethostname(), os.environ.get("SLURM_JOB_ID")
    for gpu in itertools.cycle(gpus):
        lock = file_lock(locks / f"gpu-{value_hash(machine, gpu)}.lock")
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            continue
        break
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    try:
        yield
    finally:
        lock.release()
