from palrnn.study.job import started
from palrnn.study.jobs.measures import forecasts

with started(snakemake) as job:
    params = snakemake.params
    forecasts(job, params.settings, params.tau)
