"""The two committed tables, and the criteria that are applied to their rows."""

import json
from pathlib import Path

import pandas as pd

from benchmarks.attractors.cases import family
from benchmarks.attractors.systems import System
from benchmarks.attractors.truth import Truth
from palrnn.support.files import write_text

NEUTRAL = 2e-4
"""An exponent per row under this, 0.02 per period, counts as zero."""

_COLUMNS = (
    *("suite", "half", "system", "rows", "noise", "process_noise", "method", "status"),
    *("d_stsp", "d_stsp_se", "d_stsp_lenient", "floor"),
    *("exponent_1", "true_exponent_1", "exponent_2", "true_exponent_2"),
    *("quality", "cpu_seconds", "peak_mb", "settings", "error"),
)


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_text(path, table.to_csv(index=False, float_format="%.4g"))


def system_table(systems: list[System], truths: list[Path]) -> pd.DataFrame:
    """Exponents are per row."""
    folders = {folder.name: folder for folder in truths}
    rows: list[dict[str, object]] = []
    for system in systems:
        row: dict[str, object] = {
            "system": system.name,
            "family": family(system),
            "half": system.half,
        }
        if system.excluded:
            rows.append(row | {"excluded": system.excluded})
            continue
        truth = Truth.load(folders[system.half] / f"{system.name}.npz")
        numbers: dict[str, float] = {"dimension": len(system.start)}
        for k in range(0 if truth.flaw else min(4, len(system.start))):
            numbers[f"exponent_{k + 1}"] = truth.exponents[k]
            numbers[f"exponent_{k + 1}_se"] = truth.exponents_se[k]
        rows.append(row | {"excluded": truth.flaw} | numbers)
    return pd.DataFrame(rows)


def case_table(paths: list[Path]) -> pd.DataFrame:
    """From files named METHOD/SUITE/PART.json."""
    rows = [
        row | {"suite": path.parent.name, "method": path.parent.parent.name}
        for path in paths
        for row in json.loads(path.read_text(encoding="utf-8"))
    ]
    return pd.DataFrame(rows).reindex(columns=_COLUMNS).sort_values(list(_COLUMNS[:7]))


def read_cases(path: Path) -> pd.DataFrame:
    return judged(pd.read_csv(path).replace({"suite": {"few_flows": "flows"}}))


def bound(cases: pd.DataFrame) -> pd.Series:
    return 2 * cases["floor"] + 0.05


def judged(cases: pd.DataFrame) -> pd.DataFrame:
    """Adds the criteria. A missing score meets none of them."""
    found, true = cases["exponent_1"], cases["true_exponent_1"]
    is_chaotic = true >= NEUTRAL
    is_close = ((found - true).abs() <= 0.1 * true).where(is_chaotic, found.abs() < NEUTRAL)
    is_far = ((found - true).abs() > 0.25 * true).where(is_chaotic, found.abs() >= NEUTRAL)
    within = cases["d_stsp"] <= bound(cases)
    return cases.assign(
        bound=bound(cases),
        within=within,
        within_lenient=cases["d_stsp_lenient"] <= bound(cases),
        both=within & is_close,
        wrong=(cases["status"] != "moving") | is_far | (cases["d_stsp"] > 2 * bound(cases)),
    )
