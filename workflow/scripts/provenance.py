from palrnn.study.job_files import logged
from palrnn.study.provenance import write_provenance

with logged(snakemake):
    given = snakemake.input
    write_provenance(given.rows, given.merged, snakemake.params.study, snakemake.output)
