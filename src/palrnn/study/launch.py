"""One start of Snakemake: the study that it and its jobs work on, and what a killed one left."""

import argparse
import atexit
import json
import os
import shlex
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from filelock import BaseFileLock, Timeout
from pydantic import BaseModel

from palrnn.settings.validation import validated
from palrnn.study.config import Study
from palrnn.study.gpus import visible_gpus
from palrnn.support.files import write_text
from palrnn.support.locks import file_lock, seconds_until_free
from palrnn.support.revisions import REVISED

LAUNCH_VARIABLE = "PALRNN_LAUNCH"
"""Names the frozen launches for the jobs: one, or one for each module that is a study."""
_FOLDER = Path(".snakemake/palrnn")
_latest_of_study: dict[str, str] = {}


class Launch(BaseModel):
    """Jobs ignore what was cached before the time `forced_since`."""

    id: str
    study: Study
    forced_since: float

    @property
    def folder(self) -> Path:
        """No earlier launch has files here, so a rule with an output here runs every time."""
        return _FOLDER / self.id


def command_line() -> argparse.Namespace:
    """The flags of the `snakemake` command that palrnn follows too. None shapes the study."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--force", "--forceall", "-f", "-F", action="store_true")
    parser.add_argument("--forcerun", "-R", nargs="*")
    parser.add_argument("--dry-run", "--dryrun", "-n", action="store_true")
    parser.add_argument("--target-jobs", nargs="*")
    # These may share a word with the others, as in -pF or -Fc4.
    parser.add_argument("-p", "-k", "-t", action="store_true")
    parser.add_argument("-c", "-j", "-q", nargs="?")
    program = Path(sys.argv[0])
    name = program.parent.name if program.stem == "__main__" else program.stem
    return parser.parse_known_args(sys.argv[1:] if name == "snakemake" else [])[0]


def start(config: Mapping[str, Any], config_files: Sequence[str | Path]) -> Launch:
    """Check the config and freeze it in a file.

    Each cluster job parses the Snakefile again, and must not see edits made during the run.
    """
    flags, source = command_line(), Path(config_files[-1] if config_files else "config.yaml")
    values = {"name": source.stem, **config}
    if flags.target_jobs and (frozen := _frozen()):
        return next((one for one in frozen if one.study.name == values["name"]), frozen[-1])
    study = validated(Study, values, source.name)
    if study.batching == "auto":
        on_gpu = study.device == "cuda" or (study.device == "auto" and visible_gpus())
        study = study.model_copy(update={"batching": "regime" if on_gpu else "seed"})
    is_forced = flags.force or flags.forcerun is not None
    launch = Launch(id=uuid.uuid4().hex, study=study, forced_since=time.time() if is_forced else 0)
    write_text(_FOLDER / f"{launch.id}.json", launch.model_dump_json())
    _latest_of_study.pop(study.name, None)
    _latest_of_study[study.name] = launch.id
    os.environ[LAUNCH_VARIABLE] = ",".join(_latest_of_study.values())
    _unlock_after_a_kill()
    return launch


def _frozen() -> list[Launch]:
    files = (_FOLDER / f"{name}.json" for name in os.environ.get(LAUNCH_VARIABLE, "").split(","))
    return [Launch.model_validate_json(file.read_bytes()) for file in files if file.exists()]


def forced_since() -> float:
    """In a job: when its launch began if that forces jobs, and else 0."""
    return max((launch.forced_since for launch in _frozen()), default=0)


def _unlock_after_a_kill() -> None:
    """Snakemake's lock outlives a kill. Lift it, if no other launch in this folder is alive."""
    own, _ = _mark_as_running(_FOLDER.absolute())
    others = set(own.parent.glob("*.running")) - {own}
    if not others or any(map(_is_alive, others)):
        return
    empty = _FOLDER / "empty.smk"
    empty.touch()
    options = "--snakefile", str(empty), "--profile", "none", "--workflow-profile", "none"
    command = [sys.executable, "-m", "snakemake", "--unlock", *options]
    subprocess.run(command, check=True, capture_output=True)
    for marker in others:
        marker.unlink(missing_ok=True)


@cache
def _mark_as_running(folder: Path) -> tuple[Path, BaseFileLock]:
    """A kill leaves the marker, and frees the lock beside it."""
    marker = folder / f"{uuid.uuid4().hex}.running"
    lock = file_lock(marker.with_suffix(".lock"))
    lock.acquire()
    marker.touch()
    atexit.register(lock.release)
    atexit.register(marker.unlink, missing_ok=True)
    return marker, lock


def _is_alive(marker: Path) -> bool:
    lock = file_lock(marker.with_suffix(".lock"))
    try:
        with lock.acquire(timeout=seconds_until_free(lock)):
            return False
    except Timeout:
        return True


def upgrade_notes(store: Path) -> list[str]:
    """What is computed again because palrnn has changed since `record_revisions`, and why."""
    if not (record := store / "revisions.json").exists():
        return []
    last = json.loads(record.read_bytes())
    return [
        f"Computing `{kind}` again: {reason}."
        for kind, (number, reason) in REVISED.items()
        if last.get(kind, 1) < number
    ]


def record_revisions(store: Path) -> None:
    numbers = {kind: revision.number for kind, revision in REVISED.items()}
    write_text(store / "revisions.json", json.dumps(numbers))


def conda_environment(environment: str, requirements: str) -> str:
    """The file for the rules' `conda:`, made from these two.

    Snakemake builds from a copy of that one file, and builds again only when its text changes. So
    the pins are written into it.
    """
    content = yaml.safe_load(Path(environment).read_bytes())
    lines = map(str.strip, Path(requirements).read_text(encoding="utf-8").splitlines())
    pins = [line for line in lines if line and not line.startswith("#")]
    for part in content["dependencies"]:
        if isinstance(part, dict):
            part["pip"] = [line for line in part["pip"] if line != "-r requirements.txt"] + pins
    packages = shlex.quote(str(Path(__file__).parents[2]))
    link = f"""#!/bin/sh
# The jobs run the very palrnn that planned them, on this environment's pinned packages.
site=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
printf '%s\\n' {packages} > "$site/palrnn.pth"
"""
    target = (_FOLDER / "environment.yaml").absolute()
    write_text(target.with_suffix(".post-deploy.sh"), link)
    write_text(target, yaml.safe_dump(content, sort_keys=False))
    return str(target)
