"""From Snakemake's config to the study that this run, and every job of it, works on."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from palrnn.settings.study import Study
from palrnn.settings.validation import validated
from palrnn.stages.cards import visible_cards
from palrnn.support.errors import InputError

_FROZEN = "PALRNN_FROZEN_STUDY"
COMMAND = (
    '"$PALRNN_PYTHON" -m palrnn.stages {params.order:q} --threads {threads} '
    "--inputs {input:q} --outputs {output:q} > {log:q} 2>&1"
)


def freeze_study(config: Mapping[str, Any], source: Path, *, main: bool, cluster: bool) -> Study:
    """Check the config and pass it down through the environment.

    Each cluster job parses the Snakefile again, and must not see edits made during the run.
    """
    os.environ["PALRNN_PYTHON"] = sys.executable
    if not main and _FROZEN in os.environ:
        return Study.model_validate_json(os.environ[_FROZEN])
    study = validated(Study, {"name": source.stem, **config}, source.name)
    if study.batching == "auto":
        on_card = study.device == "cuda" or (
            study.device == "auto" and (cluster or visible_cards())
        )
        study = study.model_copy(update={"batching": "regime" if on_card else "seed"})
    os.environ[_FROZEN] = study.model_dump_json()
    return study


def claim(root: Path) -> BaseFileLock:
    """Keep other runs out of `root`. Unlike Snakemake's own lock, this one ends with a kill."""
    (root / "store" / "locks").mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / "store" / "locks" / "run.lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another Snakemake is working in {root}: let it finish first") from None
    return lock
