"""The exact config, and the origin and cost of every result.

Times differ from run to run, so they are kept here and out of the tables.
"""

import json

import pandas as pd
import yaml

from palrnn.settings.study import Study
from palrnn.stages.job import Job
from palrnn.support.files import write_text
from palrnn.support.fingerprint import value_hash

_COLUMNS = ["kind", "dataset", "tau", "seed", "arm", "key", "code", "backend", "environment"]


def run(job: Job, study: Study) -> None:
    config, environments, computations, costs = job.outputs
    write_text(config, yaml.safe_dump(study.model_dump(mode="json"), sort_keys=False))
    records = [
        {**record, "environment": value_hash(record["versions"])}
        for output in job.earlier
        for record in output["computations"]
    ]
    versions = {record["environment"]: record["versions"] for record in records}
    write_text(environments, json.dumps(versions, indent=2) + "\n")
    frame = pd.DataFrame(records, columns=[*_COLUMNS, "seconds"])
    frame = frame.astype({"tau": "Int64", "seed": "Int64"})
    write_text(computations, frame.to_csv(index=False))
    write_text(costs, _costs(frame, study.targets.seconds).to_csv(index=False, float_format="%.4g"))


def _costs(computations: pd.DataFrame, most_seconds: float) -> pd.DataFrame:
    frame = computations.drop_duplicates(["kind", "key"])
    kind = frame["kind"].where(frame["kind"] != "guarded", frame["arm"])
    costs = frame.groupby([kind, "backend"])["seconds"].agg(
        count="count", median_seconds="median", most_seconds="max", total_seconds="sum"
    )
    costs = costs.reset_index()
    is_ours = costs["kind"] == "guarded"
    costs.loc[is_ours, "target_seconds"] = most_seconds
    costs["met"] = (costs["median_seconds"] <= most_seconds).astype("boolean").where(is_ours)
    return costs
