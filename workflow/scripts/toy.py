from palrnn.study.job import started
from palrnn.study.jobs.experiments import toy

with started(snakemake) as job:
    toy(job, snakemake.params.settings)
