from palrnn.study.job_files import logged
from palrnn.study.verdicts import write_verdicts

with logged(snakemake):
    params = snakemake.params
    write_verdicts(snakemake.input.tables, snakemake.output.tables, params.criteria, params.targets)
