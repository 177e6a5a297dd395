from palrnn.study.job_files import logged
from palrnn.study.tables import write_tables

with logged(snakemake):
    given, params = snakemake.input, snakemake.params
    write_tables(given.rows, given.merged, snakemake.output.tables, params.tau, params.varied)
