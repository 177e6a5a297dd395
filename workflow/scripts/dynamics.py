from palrnn.study.job import started
from palrnn.study.jobs.measures import dynamics

with started(snakemake) as job:
    params = snakemake.params
    dynamics(job, params.settings, params.tau)
