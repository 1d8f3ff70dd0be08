# Submits jobs with Snakemake's Slurm executor: pip install ".[slurm]". See docs/cluster.md.
executor: slurm
jobs: 100
# The most cores in one submission; it must fit on a node.
cores: 8
local-cores: 2
# Each retry doubles a job's memory, and resumes from its checkpoint.
retries: 2
latency-wait: 30
# squeue works everywhere. Prefer sacct where accounting is on; where it is off, sacct hangs.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
# Every rule sets its own threads, memory, run time and GPUs. Your site's names go here.
default-resources:
  mem_mb: 1000
  runtime: 10
  # slurm_account: my-project
  # slurm_partition: compute
