from palrnn.study.experiments import toy
from palrnn.study.job import started

with started(snakemake) as job:
    toy(job, snakemake.params.settings)
