from palrnn.study.dataset import simulated
from palrnn.study.job_files import logged

with logged(snakemake):
    params = snakemake.params
    simulated(params.system, params.regime, params.reference_steps).save(snakemake.output.data)
