from palrnn.study.dataset import save_recording
from palrnn.study.job_files import logged

with logged(snakemake):
    save_recording(snakemake.params.settings, snakemake.params.units, snakemake.output.data)
