from palrnn.study.job import started
from palrnn.study.jobs.showcase import showcase

with started(snakemake) as job:
    params = snakemake.params
    showcase(job, params.settings, params.tau, params.rollout_steps, params.data)
