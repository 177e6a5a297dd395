"""Gather every job's rows into the tables, and derive those that join others."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from palrnn.arms import ARMS
from palrnn.study.literature import literature
from palrnn.study.rows import read_rows, rows_of
from palrnn.study.table_files import as_table, write_table
from palrnn.tables import RUN_COLUMNS, TABLES

_RUN = ["dataset", "tau", "seed"]


def write_tables(rows: Sequence[str], files: Sequence[str], tau: int) -> None:
    outputs = read_rows(rows)
    tables = {name: _in_order(as_table(name, rows_of(name, outputs))) for name in TABLES}
    tables["finetuning"] = paired(tables["evidence"], tables["dynamics"], tau)
    tables["literature"] = literature(tables["dynamics"])
    for path in map(Path, files):
        write_table(path, tables[path.stem])


def _in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """By run and arm, so that a table does not depend on how the jobs were batched."""
    if not {*_RUN, "arm"} <= set(frame):
        return frame
    arms = [*ARMS, *sorted(set(frame["arm"]) - set(ARMS))]
    ranked = frame.assign(place=frame["arm"].map(arms.index))
    return ranked.sort_values([*_RUN, "place"], kind="stable").drop(columns="place")


def paired(evidence: pd.DataFrame, dynamics: pd.DataFrame, tau: int) -> pd.DataFrame:
    key = [*_RUN, "arm"]
    is_core = dynamics["rollout"] == "core"
    has_distance = is_core != (dynamics["system"] == "recording")
    after = (
        evidence.loc[evidence["tau"] == tau, [*RUN_COLUMNS, "log_evidence_per_step"]]
        .merge(dynamics.loc[has_distance, [*key, "d_stsp"]], on=key)
        .merge(dynamics.loc[is_core, [*key, "lambda_1_error", "status"]], on=key)
    )
    both = after.merge(after[after["arm"] == "calibrated"], on=_RUN, suffixes=("", "_before"))
    return both.assign(
        evidence_gain=both["log_evidence_per_step"] - both["log_evidence_per_step_before"],
        d_stsp_ratio=both["d_stsp"] / both["d_stsp_before"],
        lambda_1_error_change=both["lambda_1_error"] - both["lambda_1_error_before"],
    )
