"""`snakemake verify`: recompute one regime and seed of the published study, and compare."""

import random
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from pydantic import validate_call

from palrnn.settings.validation import validated
from palrnn.study.config import CHECKS, Study, VerifySettings, refuse_unknown
from palrnn.study.merging import SEED_TABLES
from palrnn.study.scaffold import init_project
from palrnn.study.sources import regime_name
from palrnn.study.tables import read_tables
from palrnn.support.errors import InputError
from palrnn.support.files import write_text

Tables = Mapping[str, pd.DataFrame]
OUTCOMES = ["exact", "within errors", "unchecked", "mismatch"]
_ROW = ["tau", "arm", "place"]
_EVIDENCE = "log_evidence_per_step"
# Their weights come from the training kernel, which gives the same bits at any vector width.
_EXACT_ARMS = ("baseline", "calibrated", "saem_calib", "no_gates")
# The tables print eight digits, of which another CPU may round the last otherwise.
_DIGITS, _TINY = 1e-6, 1e-9
# A merged seed's changes are differences of printed numbers, and have only those numbers' digits.
_CHANGE_OF = {"evidence_gain": _EVIDENCE, "lambda_1_error_change": "lambda_1_error"}
# In nats a step. A fit whose evidence moves by more may have ended on another attractor.
_SAME_OPTIMUM = 1e-4
# Hundreds of numbers are compared, and each side's error comes from as few as four repeats.
# Student's t with six degrees of freedom passes this once in 5,000.
_STANDARD_ERRORS = 8


@validate_call
def verify(published: Path, folder: Path, choice: VerifySettings, cores: int) -> None:
    """Work in `folder`, which is emptied first. A mismatch is an error."""
    config = published / "provenance/config.yaml"
    whole = validated(Study, yaml.safe_load(config.read_bytes()), str(config))
    stored = _read(published)
    study = narrowed(whole, sorted(set(stored["runs"]["seed"])), choice)
    (dataset,), (seed,) = study.datasets, study.seeds
    print(f"Recomputing {dataset}, seed {seed}, forcing intervals {study.taus}", flush=True)
    _compute(study, folder, cores)
    chosen = "dataset == @dataset and seed == @seed and tau in @taus"
    values = {"dataset": dataset, "seed": seed, "taus": study.taus}
    stored = {name: table.query(chosen, local_dict=values) for name, table in stored.items()}
    rows = compare(stored, _read(folder / study.root))
    write_text(folder / "comparison.csv", rows.to_csv(index=False))
    counts = pd.crosstab(rows["table"], rows["outcome"]).reindex(columns=OUTCOMES, fill_value=0)
    print(counts.rename_axis(index=None, columns="rows").to_string())
    if len(wrong := rows[rows["outcome"] == "mismatch"]):
        print(wrong.drop(columns="outcome").head(10).to_string(index=False))
        raise InputError(f"{len(wrong)} of {len(rows)} rows differ: see {folder}/comparison.csv")
    print(f"Verified: {dataset}, seed {seed}, forcing intervals {study.taus}")


def _read(root: Path) -> dict[str, pd.DataFrame]:
    paths = (root / f"tables/{name}.csv" for name in (*SEED_TABLES, "finetuning"))
    return read_tables([path for path in paths if path.exists()])


def narrowed(whole: Study, seeds: list[int], choice: VerifySettings) -> Study:
    """The part of a study that has one regime and one of `seeds`, without the checks."""
    if not whole.regimes:
        raise InputError("the published study simulates nothing, so it cannot be verified")
    refuse_unknown("verify.regime", [choice.regime], whole.regimes)
    refuse_unknown("verify.seed", [choice.seed], seeds)
    refuse_unknown("verify.taus", choice.taus or [], whole.taus)
    regime = choice.regime or random.choice(whole.regimes)
    taus = [random.choice(whole.taus)] if choice.taus is None else choice.taus
    dataset = regime_name(regime)
    ablations = [
        ablation.model_copy(update={"datasets": None})
        for ablation in whole.ablations
        if dataset in (ablation.datasets or whole.ablation_datasets or [dataset])
    ]
    part = {
        "regimes": [regime],
        "seeds": [random.choice(seeds) if choice.seed is None else choice.seed],
        "taus": sorted({*taus, whole.tuned_tau}),
        "finetune_tau": whole.tuned_tau,
        "ablations": ablations,
        "skip": sorted({*whole.skip, *CHECKS}),
        "device": "cpu",
        "batching": "seed",
    }
    unset = {"recordings", "merge", "showcase_dataset", "ablation_datasets"}
    return Study(**whole.model_dump(exclude=unset) | part)


def _compute(study: Study, folder: Path, cores: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    init_project(folder)
    write_text(folder / "config/config.yaml", yaml.safe_dump(study.model_dump(mode="json")))
    options = "--cores", str(cores), "--profile", "none", "--quiet", "rules", "host"
    done = subprocess.run([sys.executable, "-m", "snakemake", "tables", *options], cwd=folder)
    if done.returncode:
        raise InputError(f"the study failed: its logs are in {folder / study.root}/logs")


def compare(published: Tables, recomputed: Tables) -> pd.DataFrame:
    """The outcome for each row of either side, with the columns that differ.

    Chaos amplifies a CPU's rounding, in noisy rollouts and in the arms that fit their own weights.
    There, a number with a standard error must agree within it. The others of such a rollout or
    model may differ only if one with an error does, and are then `unchecked`.

    The errors are those of measuring one model, and do not cover a fit that finds another optimum.
    Only its evidence must then agree. An ablation weakens a fit until rounding decides where it
    ends, so all of one that differs is `unchecked`.
    """
    names = dict.fromkeys([*published, *recomputed])
    rows = pd.DataFrame(
        row for name in names for row in _differences(name, published, recomputed)
    ).set_index(["table", *_ROW])
    arms = rows.index.get_level_values("arm")
    has_own_weights = ~arms.isin(_EXACT_ARMS)
    is_other_model = rows["drifted"].groupby(["tau", "arm"]).transform("any") & has_own_weights
    is_other_optimum = rows["moved"].groupby(["tau", "arm"]).transform("any") & has_own_weights
    is_excused = is_other_optimum & ~rows["moved"] & rows["drifted"] & rows["is_wrong"]
    may_vary = is_other_model | (rows["is_noisy"] & rows["drifted"])
    cases = {
        "exact": rows["columns"] == "",
        "unchecked": is_excused | (is_other_model & arms.str.startswith("ablation_")),
        "mismatch": ~may_vary | rows["is_wrong"],
        "within errors": rows["has_errors"],
    }
    outcome = np.select(list(cases.values()), list(cases), "unchecked")
    return rows[["columns"]].assign(outcome=outcome).reset_index()


def _differences(name: str, *sides: Tables) -> Iterator[dict[str, object]]:
    old, new = (_by_row(side[name]) if name in side else {} for side in sides)
    for key in old | new:
        row = {"table": name, **dict(zip(_ROW, key, strict=True))}
        if key not in old or key not in new:
            flags = dict.fromkeys(["has_errors", "drifted", "moved", "is_noisy"], False)
            # Another model may be checked at more or fewer steps.
            yield row | flags | {"columns": "the whole row", "is_wrong": name != "traces"}
            continue
        a, b = old[key], new[key]
        differing = [column for column in a if not _is_same(a, b, column)]
        errors = {column: np.hypot(a[se], b[se]) for column, se in _error_columns(a).items()}
        # An estimate that draws nothing has an error of 0, which says nothing of another model.
        errors = {column: error for column, error in errors.items() if error > 0}
        drifted = [column for column in differing if column in errors]
        yield row | {
            "columns": " ".join(differing),
            "has_errors": bool(errors),
            "drifted": bool(drifted),
            "moved": name == "evidence" and abs(a[_EVIDENCE] - b[_EVIDENCE]) > _SAME_OPTIMUM,
            "is_noisy": a.get("rollout") == "stochastic",
            "is_wrong": not all(abs(a[c] - b[c]) <= _STANDARD_ERRORS * errors[c] for c in drifted),
        }


def _by_row(table: pd.DataFrame) -> dict[tuple[object, ...], dict[str, float]]:
    placed = table.assign(place=table.groupby(["tau", "arm"]).cumcount() + 1)
    return dict(placed.set_index(_ROW).to_dict("index"))


def _error_columns(row: Mapping[str, object]) -> dict[str, str]:
    """The column of each column's standard error."""
    pairs = {column: f"{column}_se" for column in row}
    pairs[_EVIDENCE] = "window_standard_error"
    return {column: se for column, se in pairs.items() if se in row}


def _is_same(old: Mapping[str, float], new: Mapping[str, float], column: str) -> bool:
    a, b = old[column], new.get(column)
    if isinstance(a, float | int) and isinstance(b, float | int):
        whole = abs(old[_CHANGE_OF[column]]) if column in _CHANGE_OF else 0
        margin = _TINY + _DIGITS * whole if np.isfinite(whole) else _TINY
        return bool(np.isclose(a, b, rtol=_DIGITS, atol=margin, equal_nan=True))
    return a == b
