# One model of your own in the three training studies. It takes a few CPU minutes.
cases:
  asgo:
    spirals:
      input: training/spirals.py:workload
      seeds: [0, 1, 2]
      tuning: {rate: 0.03}
  adamw_l1:
    spirals:
      input: training/spirals.py:workload
      method: adamw
  error_feedback:
    spirals:
      input: training/spirals.py:workload
      seeds: [0, 1, 2]
      steps: 150
      link_mbps: 10
