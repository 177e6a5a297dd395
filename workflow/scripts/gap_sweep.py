from palrnn.study.job import started
from palrnn.study.jobs.experiments import gap_sweep

with started(snakemake) as job:
    params = snakemake.params
    gap_sweep(
        job,
        params.settings,
        params.training,
        params.calibration,
        params.evidence,
        params.curvature,
        params.tau,
        params.seed,
    )
