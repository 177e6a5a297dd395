from palrnn.study.job import started
from palrnn.study.jobs.models import train

with started(snakemake) as job:
    params = snakemake.params
    train(job, params.settings, params.taus, params.seeds)
