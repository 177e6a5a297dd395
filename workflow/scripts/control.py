from palrnn.study.job import started
from palrnn.study.jobs.experiments import control

with started(snakemake) as job:
    params = snakemake.params
    settings = params.training, params.calibration, params.evidence, params.curvature
    control(job, *settings, params.tau, params.seeds)
