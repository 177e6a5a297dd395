from palrnn.study.job import started
from palrnn.study.jobs.models import fit_by_evidence

with started(snakemake) as job:
    params = snakemake.params
    fit_by_evidence(job, params.settings, params.tau, params.seeds, snakemake.wildcards.stage)
