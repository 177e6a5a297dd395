from palrnn.study.job import started
from palrnn.study.jobs.measures import matrices

with started(snakemake) as job:
    params = snakemake.params
    matrices(job, params.settings, params.tau)
