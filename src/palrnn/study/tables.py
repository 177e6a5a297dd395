"""The tables as CSV files with exactly their declared columns: gathered from rows, or derived."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from palrnn.study.arms import ARMS
from palrnn.study.columns import RUN_COLUMNS, TABLES
from palrnn.study.job_files import Row, read_rows, rows_of
from palrnn.support.files import write_text

_RUN = ["dataset", "tau", "seed"]
_COUNTS: tuple[str, ...] = (
    "tau",
    "seed",
    "step",
    "horizon",
    "index",
    "window",
    "windows",
    "rank",
    "seeds",
)
_COUNTS += ("rows", "channels", "states")
_SCORES = ["d_stsp", "d_h", "positive_sum_error"]
_THEIR_PROTOCOL = "ITF checkpoint with the best D_stsp against noise-free data"
_PUBLISHED = {"ITF": (0.362, 0.069, 0.040), "KAFFEE": (1.351, 0.148, 0.074)}
_OUR_PROTOCOL = (
    "last ITF weights; no choice sees noise-free data; outliers fall in an overflow cell; "
    "scores are means over several starts"
)


def as_table(name: str, rows: Sequence[Row]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=list(TABLES[name].columns))
    # One failed run would otherwise turn a column of whole numbers into floats.
    return frame.astype({column: "Int64" for column in _COUNTS if column in frame})


def write_table(path: Path, frame: pd.DataFrame) -> None:
    columns = list(TABLES[path.stem].columns)
    write_text(path, frame[columns].to_csv(index=False, float_format="%.8g", lineterminator="\n"))


def read_tables(paths: Sequence[str | Path]) -> dict[str, pd.DataFrame]:
    """Names stay text, even for a recording called `NA` or `2024`."""
    return {
        path.stem: pd.read_csv(path, dtype={"dataset": str}, keep_default_na=False, na_values=[""])
        for path in map(Path, paths)
    }


def merged_rows(path: Path, own_seeds: Sequence[int]) -> list[Row]:
    """What a table of another study adds: the rows of the seeds that this one does not compute."""
    frame = read_tables([path])[path.stem].dropna(subset="seed")
    rows: list[Row] = frame[~frame["seed"].isin(own_seeds)].to_dict("records")
    return rows


def write_tables(
    rows: Sequence[str],
    merged: Sequence[str],
    seeds: Sequence[int],
    files: Sequence[str],
    tau: int,
    varied: Mapping[str, str],
) -> None:
    """`merged` names tables of other studies, and `varied` the arm that each ablation varies."""
    outputs = read_rows(rows)
    outputs += [{"tables": {path.stem: merged_rows(path, seeds)}} for path in map(Path, merged)]
    tables = {name: _in_order(as_table(name, rows_of(name, outputs))) for name in TABLES}
    pairs = paired(tables["evidence"], tables["dynamics"], tau)
    tables["finetuning"] = pairs.assign(varies=pairs["arm"].map(varied))
    tables["literature"] = literature(tables["dynamics"])
    for path in map(Path, files):
        write_table(path, tables[path.stem])


def write_recordings(rows: Sequence[str], file: str) -> None:
    table = as_table("recordings", rows_of("recordings", read_rows(rows)))
    for column in ("files", "warnings"):  # A spreadsheet would take these for formulas.
        table[column] = table[column].str.replace(r"^(?=[=+@-])", "'", regex=True)
    write_table(Path(file), table)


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


def literature(dynamics: pd.DataFrame) -> pd.DataFrame:
    """Our scores at noise (0.1, 0.1), beside those that arXiv 2605.31547 gives."""
    rows = [
        {"source": "arXiv 2605.31547", "method": method, "seeds": 20, "protocol": _THEIR_PROTOCOL}
        | dict(zip(_SCORES, scores, strict=True))
        for method, scores in _PUBLISHED.items()
    ]
    alike = dynamics.query("dataset == 'p0.1_o0.1' and tau == 16 and rollout == 'core'")
    for arm, runs in alike[alike["arm"].isin(list(ARMS))].groupby("arm", sort=False):
        # A diverged run has no score, and ranks last.
        medians = runs[_SCORES].astype(float).fillna(float("inf")).median()
        ours = {"source": "this study", "method": arm, "protocol": _OUR_PROTOCOL}
        rows.append({**ours, "seeds": len(runs), **medians})
    return as_table("literature", rows)
