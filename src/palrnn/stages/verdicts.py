"""Judge the claims and the targets, from the tables alone."""

from palrnn.settings.verdicts import TargetSettings, VerdictSettings
from palrnn.stages.claims import judge_claims
from palrnn.stages.job import Job
from palrnn.stages.table_files import as_table, read_tables, write_table
from palrnn.stages.targets import judge_targets


def run(job: Job, criteria: VerdictSettings, targets: TargetSettings) -> None:
    tables = read_tables(job.inputs)
    for path in job.outputs:
        if path.stem == "verdicts":
            rows = judge_claims(tables, criteria)
        else:
            rows = judge_targets(tables["finetuning"], targets, criteria.confidence)
        write_table(path, as_table(path.stem, rows))
