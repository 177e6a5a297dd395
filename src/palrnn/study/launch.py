"""From Snakemake's command line and config to the study that this run and its jobs work on."""

import json
import os
import time
import traceback
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, Timeout

from palrnn.settings.validation import validated
from palrnn.study.cards import visible_cards
from palrnn.study.config import Study
from palrnn.support.errors import InputError
from palrnn.support.files import write_text
from palrnn.support.locks import file_lock, seconds_until_free
from palrnn.support.revisions import REVISED

_FROZEN, _FORCED_SINCE = "PALRNN_FROZEN_STUDY", "PALRNN_FORCED_SINCE"
# A study that release 0.1.0 began keeps these, so that its old and new models are comparable.
_DEFAULTS_IN_0_1: dict[str, dict[str, Any]] = {"guarded": {"hidden_noise": None}}
_locks: list[BaseFileLock] = []


def command_line() -> Namespace:
    """Snakemake's options, with those that any profile sets."""
    from snakemake import cli

    # A Snakefile is not handed them. Parsing them again would miss a profile after --directory.
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code is cli.args_to_api.__code__:
            return frame.f_locals["args"]
    return cli.get_argument_parser().parse_args([])


def lift_rate_limit(options: Namespace) -> None:
    """Local jobs need no limit on submissions, and Snakemake's costs a core in a large study.

    While one is set, each finished job leaves a timer that wakes the scheduler every second.
    """
    limit = options.max_jobs_per_timespan
    is_usual = limit and (limit.max_jobs, limit.timespan) == (100, 1)
    if is_usual and options.executor in (None, "local"):
        options.max_jobs_per_timespan = None


def freeze_study(config: Mapping[str, Any], options: Namespace) -> Study:
    """Check the config and pass it down through the environment.

    Each cluster job parses the Snakefile again, and must not see edits made during the run.
    """
    if options.target_jobs and _FROZEN in os.environ:
        return Study.model_validate_json(os.environ[_FROZEN])
    source = Path(options.configfile[-1] if options.configfile else "config.yaml")
    values = {"name": source.stem, **config}
    study = validated(Study, values, source.name)
    if begun_by_0_1(study.root):
        kept = {key: old | values.get(key, {}) for key, old in _DEFAULTS_IN_0_1.items()}
        study = validated(Study, values | kept, source.name)
    if study.batching == "auto":
        may_have_card = options.executor not in (None, "local", "dryrun") or visible_cards()
        on_card = study.device == "cuda" or (study.device == "auto" and may_have_card)
        together = on_card and not study.system.per_seed
        study = study.model_copy(update={"batching": "regime" if together else "seed"})
    is_forced = options.forceall or options.force or options.forcerun
    os.environ[_FORCED_SINCE] = str(time.time() if is_forced else 0)
    os.environ[_FROZEN] = study.model_dump_json()
    return study


def forced_since() -> float:
    """When a run that forces its jobs began. They ignore whatever was stored before."""
    return float(os.environ.get(_FORCED_SINCE, 0))


def only_redraws(options: Namespace) -> bool:
    """Whether the targets are published figures or the benchmark alone, which touch no study."""
    redraws = ("published_figures", "results/published/", "benchmark", "chaos_benchmark")
    return bool(options.targets) and all(target.startswith(redraws) for target in options.targets)


def begun_by_0_1(root: Path) -> bool:
    return (root / "store" / "training").is_dir()


def claim(study: Study) -> None:
    """Keep other runs out of the study. Unlike Snakemake's own lock, this one ends with a kill."""
    lock = file_lock(Path(f".snakemake/palrnn-{study.name}.lock"))
    try:
        lock.acquire(timeout=seconds_until_free(lock))
    except Timeout:
        raise InputError(f"another Snakemake is working in {study.root}: let it finish") from None
    _locks.append(lock)


def upgrade_notes(root: Path) -> list[str]:
    """What is computed again because palrnn has changed since the last run, and why."""
    record, is_old = root / "store" / "revisions.json", begun_by_0_1(root)
    current = {kind: revision.number for kind, revision in REVISED.items()}
    last = json.loads(record.read_bytes()) if record.exists() else {} if is_old else current
    notes = [
        f"Computing `{kind}` again: {reason}."
        for kind, (number, reason) in REVISED.items()
        if last.get(kind, 1) < number
    ]
    if is_old and not record.exists():
        kept = f" and its defaults {_DEFAULTS_IN_0_1}" if _DEFAULTS_IN_0_1 else ""
        notes.insert(0, f"The rules are new, so jobs run again, with the results of 0.1.0{kept}.")
    write_text(record, json.dumps(current))
    return notes
