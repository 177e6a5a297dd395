"""Judge the claims and the targets, from the tables alone."""

from pathlib import Path

from pydantic import validate_call

from palrnn.settings.verdicts import TargetSettings, VerdictSettings
from palrnn.study.claims import judge_claims
from palrnn.study.tables import as_table, read_tables, write_table
from palrnn.study.targets import judge_targets


@validate_call
def write_verdicts(
    sources: list[Path], files: list[Path], criteria: VerdictSettings, targets: TargetSettings
) -> None:
    tables = read_tables(sources)
    for path in files:
        if path.stem == "verdicts":
            rows = judge_claims(tables, criteria)
        else:
            rows = judge_targets(tables["finetuning"], targets, criteria.confidence)
        write_table(path, as_table(path.stem, rows))
