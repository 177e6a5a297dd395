from palrnn.study.logs import logged
from palrnn.study.tables import write_tables

with logged(snakemake):
    write_tables(snakemake.input.rows, snakemake.output.tables, snakemake.params.tau)
