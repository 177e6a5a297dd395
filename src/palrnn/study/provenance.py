"""The exact config, and the origin and cost of every result.

Times differ from run to run, so they are kept here and out of the tables.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from palrnn.study.arms import ABLATION_PREFIX
from palrnn.study.job_files import read_rows
from palrnn.study.tables import merged_rows
from palrnn.support.files import write_text
from palrnn.support.hashing import value_hash

_COLUMNS = ["kind", "dataset", "tau", "seed", "arm", "key", "code", "backend", "environment"]


def write_provenance(
    rows: Sequence[str], merged: Sequence[str], study: Mapping[str, Any], files: Mapping[str, str]
) -> None:
    """`merged` names the computations of other studies."""
    write_text(files["config"], yaml.safe_dump(dict(study), sort_keys=False))
    records = [
        {**record, "environment": value_hash(record["versions"])}
        for output in read_rows(rows)
        for record in output["computations"]
    ]
    versions = {record["environment"]: record["versions"] for record in records}
    for path in map(Path, merged):
        records += merged_rows(path, study["seeds"])
        versions |= json.loads(path.with_name("environments.json").read_bytes())
    used = {record["environment"]: versions[record["environment"]] for record in records}
    write_text(files["environments"], json.dumps(used, indent=2) + "\n")
    frame = pd.DataFrame(records, columns=[*_COLUMNS, "seconds"])
    frame = frame.astype({"tau": "Int64", "seed": "Int64"})
    write_text(files["computations"], frame.to_csv(index=False))
    costs = _costs(frame, study["targets"]["seconds"])
    write_text(files["costs"], costs.to_csv(index=False, float_format="%.4g"))


def _costs(computations: pd.DataFrame, most_seconds: float) -> pd.DataFrame:
    frame = computations.drop_duplicates(["kind", "key"])
    is_making = frame["kind"].isin(["guarded", "saem", "evidence-fit"])
    is_ablation = frame["arm"].astype(str).str.startswith(ABLATION_PREFIX)
    kind = frame["kind"].mask(is_making & is_ablation, frame["arm"])
    costs = frame.groupby([kind, "backend"])["seconds"].agg(
        count="count", median_seconds="median", most_seconds="max", total_seconds="sum"
    )
    costs = costs.reset_index()
    is_ours = costs["kind"] == "guarded"
    costs.loc[is_ours, "target_seconds"] = most_seconds
    costs["met"] = (costs["median_seconds"] <= most_seconds).astype("boolean").where(is_ours)
    return costs
