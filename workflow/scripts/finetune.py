from palrnn.study.job import started
from palrnn.study.jobs.models import finetune

with started(snakemake) as job:
    params = snakemake.params
    finetune(job, params.settings, params.tau, params.arms)
