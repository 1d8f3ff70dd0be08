# The next three ways to cure a coating, after 20 simulated, noisy runs.
cases:
  gp_ucb:
    curing:
      input: gp_ucb/runs.csv
      space: gp_ucb/space.yaml
      batch: 3
