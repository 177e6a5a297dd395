from palrnn.study.job import started
from palrnn.study.jobs.measures import curvature

with started(snakemake) as job:
    params = snakemake.params
    curvature(job, params.settings, params.tau, params.arms)
