from palrnn.study.logs import logged
from palrnn.study.tables import write_tables

with logged(snakemake):
    params = snakemake.params
    write_tables(snakemake.input.rows, snakemake.output.tables, params.tau, params.varied)
