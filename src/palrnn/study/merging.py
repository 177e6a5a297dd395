"""Studies whose seeds ran at another time or place, and whether they may join this one."""

import csv
from pathlib import Path
from typing import Any

import yaml

from palrnn.settings.validation import validated
from palrnn.study.config import CHECKS, Study
from palrnn.support.errors import InputError
from palrnn.support.revisions import revision

# None of these changes the rows of a seed. The toy and the checks are this study's alone.
_MAY_DIFFER = {"name", "seeds", "device", "batching", "merge", "verdicts", "targets"}
_MAY_DIFFER |= {"showcase_dataset", "showcase", "replace_published", *CHECKS}


def merged_studies(study: Study) -> dict[Path, Study]:
    found, seeds = {}, set(study.seeds)
    for folder in map(Path, study.merge):
        other = found[folder] = _finished_study(folder)
        for key, value in _shared_settings(other).items():
            if value != _shared_settings(study)[key]:
                raise InputError(f"merge: `{key}` differs between this study and {folder}")
        if repeated := seeds & set(other.seeds):
            raise InputError(f"merge: {folder} repeats seed {min(repeated)}")
        seeds |= set(other.seeds)
        _check_revisions(folder)
    return found


def _shared_settings(study: Study) -> dict[str, Any]:
    settings = {key: value for key, value in study if key not in _MAY_DIFFER}
    return settings | {key: set(settings[key]) - set(CHECKS) for key in ("skip", "also")}


def _finished_study(folder: Path) -> Study:
    config = folder / "provenance" / "config.yaml"
    if not (config.exists() and (folder / "rows").is_dir()):
        raise InputError(f"merge: {folder} lacks the `rows` and `provenance` of a finished study")
    study = validated(Study, yaml.safe_load(config.read_bytes()), str(config))
    if study.merge:
        raise InputError(f"merge: {folder} is itself a merger: list all the parts in one `merge`")
    return study


def _check_revisions(folder: Path) -> None:
    with (folder / "provenance" / "computations.csv").open(encoding="utf-8") as file:
        codes = {(row["kind"], row["code"]) for row in csv.DictReader(file)}
    for kind, code in sorted(codes):
        # Release 0.1.0 named revision 1 by a hash.
        number = int(code.split()[-1]) if code.startswith(f"{kind} ") else 1
        if kind not in ("exact_check", *CHECKS) and number != revision(kind).number:
            raise InputError(
                f"merge: {folder} computed `{kind}` in another way than this palrnn does. "
                "Run both studies with the same release."
            )
