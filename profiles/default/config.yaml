# Snakemake applies this to every run. It looks for it here, beside the Snakefile.
scheduler: greedy
keep-going: true
show-failed-logs: true
# After a kill the same command must go on.
rerun-incomplete: true
