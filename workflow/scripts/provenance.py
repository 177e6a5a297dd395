from palrnn.study.logs import logged
from palrnn.study.provenance import write_provenance

with logged(snakemake):
    write_provenance(snakemake.input.rows, snakemake.params.study, snakemake.output)
