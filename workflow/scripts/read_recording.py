from palrnn.study.dataset import recorded
from palrnn.study.logs import logged

with logged(snakemake):
    recorded(snakemake.params.settings).save(snakemake.output.data)
