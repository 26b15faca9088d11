executor: slurm
jobs: 200
# Each retry doubles a job's memory and run time.
retries: 2
latency-wait: 60
# Set your own, here or with --default-resources:
# default-resources:
#   slurm_account: ...
#   slurm_partition: ...
