from palrnn.study.dynamics import dynamics
from palrnn.study.job import started

with started(snakemake) as job:
    params = snakemake.params
    dynamics(job, params.settings, params.tau)
