# A simulated scan of the Shepp-Logan phantom: raw counts, with the rotation axis off centre.
cases:
  reg_sgd:
    head:
      input: reg_sgd/counts.csv
      counts: true
      span: 180
      steps: 3000
