# The next four coupling reactions to try, after 24 simulated ones.
cases:
  heat_kernels:
    coupling:
      input: heat_kernels/runs.csv
      space: heat_kernels/space.yaml
      batch: 4
