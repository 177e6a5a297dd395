from palrnn.study.job import started
from palrnn.study.jobs.measures import evidence

with started(snakemake) as job:
    params = snakemake.params
    evidence(job, params.settings, params.tau)
