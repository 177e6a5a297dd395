from palrnn.study.job import started
from palrnn.study.own_data import best_of_grid

with started(snakemake) as job:
    best_of_grid(job, snakemake.params.recording)
