"""Studies whose seeds ran at another time or place, and whether they may join this one."""

import csv
from pathlib import Path
from typing import Any

import yaml

from palrnn.settings.validation import validated
from palrnn.study.config import CHECKS, Study
from palrnn.support.errors import InputError
from palrnn.support.migrations import revision_number
from palrnn.support.revisions import revision

SEED_TABLES: tuple[str, ...] = ("runs", "evidence", "curvature", "dynamics", "traces", "forecasts")
SEED_TABLES += ("matrices", "spectra", "control")
# None of these changes the rows of a seed. The toy and the checks are this study's alone.
_MAY_DIFFER = {"name", "seeds", "device", "batching", "merge", "verdicts", "targets"}
_MAY_DIFFER |= {"showcase_dataset", "showcase", "replace_published", *CHECKS}
_CONFIG, _COMPUTATIONS = "provenance/config.yaml", "provenance/computations.csv"
_RUNS = "tables/runs.csv"


def mergeable_folders(study: Study) -> list[Path]:
    """A seed of the study itself replaces a merged one, so that it can keep its first seed."""
    folders = list(map(Path, study.merge))
    seeds: set[int] = set()
    for folder in folders:
        if not all((folder / name).exists() for name in (_CONFIG, _COMPUTATIONS, _RUNS)):
            raise InputError(
                f"merge: {folder} lacks the `tables` and `provenance` of a finished study"
            )
        _check_settings(study, folder)
        _check_revisions(folder)
        # From the table, since a merger holds more seeds than its config names.
        theirs = {int(row["seed"]) for row in _read(folder / _RUNS)} - set(study.seeds)
        if not theirs:
            raise InputError(f"merge: {folder} has no seed that this study lacks")
        if repeated := seeds & theirs:
            raise InputError(f"merge: {folder} repeats seed {min(repeated)}")
        seeds |= theirs
    return folders


def _read(table: Path) -> list[dict[str, str]]:
    with table.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _shared_settings(study: Study) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in study.model_dump(mode="json", exclude=_MAY_DIFFER).items():
        if isinstance(value, dict):
            settings |= {f"{key}.{name}": inner for name, inner in value.items()}
        else:
            settings[key] = sorted(set(value) - set(CHECKS)) if key in ("skip", "also") else value
    return settings


def _check_settings(study: Study, folder: Path) -> None:
    other = validated(Study, yaml.safe_load((folder / _CONFIG).read_bytes()), str(folder / _CONFIG))
    ours, theirs = _shared_settings(study), _shared_settings(other)
    for key in ours | theirs:
        # Some keys are stored only when they are not at their default.
        here, there = (side.get(key, "the default") for side in (ours, theirs))
        if here != there:
            raise InputError(f"merge: `{key}` is {here} in this study, and {there} in {folder}")


def _check_revisions(folder: Path) -> None:
    for kind, code in sorted({(row["kind"], row["code"]) for row in _read(folder / _COMPUTATIONS)}):
        number = revision_number(kind, code)
        if kind not in ("exact_check", *CHECKS) and number != revision(kind).number:
            raise InputError(
                f"merge: {folder} computed `{kind}` in another way than this palrnn does. "
                "Run both studies with the same release."
            )
