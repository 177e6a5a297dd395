usage:
  mandatory-flags:
    desc: Snakemake's own environment needs palrnn, since the Snakefile imports it.
  software-stack-deployment:
    conda: true
  report: true
