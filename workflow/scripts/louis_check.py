from palrnn.study.job import started
from palrnn.study.jobs.experiments import louis_check

with started(snakemake) as job:
    params = snakemake.params
    louis_check(job, params.settings, params.tau, params.seed)
