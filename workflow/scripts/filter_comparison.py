from palrnn.study.job import started
from palrnn.study.jobs.experiments import filter_comparison

with started(snakemake) as job:
    params = snakemake.params
    filter_comparison(job, params.settings, params.tau, params.seed)
