from pathlib import Path

from palrnn.study.job_files import logged
from palrnn.study.publish import publish

with logged(snakemake):
    given, params = snakemake.input, snakemake.params
    files = [*given.figures, *given.tables, *given.verdicts, *given.provenance]
    publish(files, given.models, Path(params.destination), params.tau, params.seed)
