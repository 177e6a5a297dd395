from palrnn.study.experiments import filter_comparison
from palrnn.study.job import started

with started(snakemake) as job:
    params = snakemake.params
    filter_comparison(job, params.settings, params.tau, params.seed)
