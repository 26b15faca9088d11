cores: all
# With thousands of ready jobs, the default scheduler takes longer than some of the jobs.
scheduler: greedy
scheduler-subsample: 50
rerun-incomplete: true
quiet: [rules, host]
