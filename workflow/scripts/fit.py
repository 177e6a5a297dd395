from palrnn.study.job import started
from palrnn.study.jobs.recordings import search

with started(snakemake) as job:
    params = snakemake.params
    search(job, params.recording, params.settings, params.fitting)
