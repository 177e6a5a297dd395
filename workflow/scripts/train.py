from palrnn.study.job import started_together
from palrnn.study.jobs.models import train

with started_together(snakemake) as jobs:
    params = snakemake.params
    train(jobs, params.settings, params.taus, params.seeds)
