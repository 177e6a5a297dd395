from palrnn.study.job import started
from palrnn.study.jobs.models import calibrate

with started(snakemake) as job:
    calibrate(job, snakemake.params.settings)
