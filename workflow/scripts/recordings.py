from palrnn.study.job_files import logged
from palrnn.study.tables import write_recordings

with logged(snakemake):
    write_recordings(snakemake.input.rows, snakemake.output.table)
