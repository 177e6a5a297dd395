from palrnn.study.job import started
from palrnn.study.jobs.recordings import best_of_grid

with started(snakemake) as job:
    best_of_grid(job, snakemake.params.recording)
