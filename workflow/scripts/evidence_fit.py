from palrnn.study.evidence_arm import fit_by_evidence
from palrnn.study.job import started

with started(snakemake) as job:
    params = snakemake.params
    fit_by_evidence(job, params.settings, params.tau, params.seeds, snakemake.wildcards.stage)
