# snakemake --profile workflow/profiles/slurm

# Your cluster's account, CPU partition and GPU partition. Keep both kinds of quotes.
default-resources:
  # slurm_account: "'my-account'"
  slurm_partition: "'cpu'"
set-resources:
  train: {slurm_partition: "'gpu'"}

executor: slurm
jobs: 100
local-cores: 2
latency-wait: 60
# Here and not in the rules, where a retry would stay inside the failed allocation.
retries: 2
# The default, sacct, hangs after scancel and on clusters without accounting. The plugin still
# uses it unless `scontrol show config` gives a MinJobAge of at least 120 seconds.
slurm-status-command: squeue
