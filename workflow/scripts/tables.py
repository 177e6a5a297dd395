from palrnn.study.job_files import logged
from palrnn.study.tables import write_tables

with logged(snakemake):
    given, params = snakemake.input, snakemake.params
    files = snakemake.output.tables
    write_tables(given.rows, given.merged, params.seeds, files, params.tau, params.varied)
