from palrnn.study.experiments import louis_check
from palrnn.study.job import started

with started(snakemake) as job:
    params = snakemake.params
    louis_check(job, params.settings, params.tau, params.seed)
