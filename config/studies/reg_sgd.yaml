# The reg_sgd benchmark at each size. `optatlas list reg_sgd` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [reg_sgd, lsqr]
  horizon: 1000
  grid: 4
  problems:
    ct: {size: 16, angles: 6, steps: 2000, iterations: 50}

quick:
  methods: [reg_sgd, sgd, lsqr, back_projection, total_variation]
  seeds: [0, 1, 2, 3, 4]
  problems: &problems
    ct: {only: [reg_sgd, sgd, lsqr, back_projection]}
    ct-from-zero: {start: zero, only: [reg_sgd, sgd, lsqr]}
    ct-noisy-gradients: {start: zero, gradient_noise: 1, only: [reg_sgd, sgd]}
    ct-noisy-data: &noisy
      size: 64
      angles: 60
      steps: 10000
      iterations: 40
      start: zero
      data_noise: 0.05
      only: [reg_sgd, sgd, lsqr, back_projection, sart, total_variation]
    ode: {kind: ode, steps: 50000, only: [reg_sgd, sgd, lsqr]}

standard:
  seeds: [0, 1, 2, 3, 4]
  seeds_per_job: 5
  problems:
    <<: *problems
    ct: {iterations: 1700}
    ct-sparse: {<<: *noisy, size: 128, angles: 32, iterations: 80, data_noise: 0.02}

# The paper's sizes, with half of the rows a step. Its constants belong to its own scaling of the
# operators, so the default schedule stands in for them.
paper:
  problems:
    ct: &large {size: 128, angles: 32, blocks: 2, steps: 5000000, only: [reg_sgd, sgd, fast_decay, lsqr]}
    ct-noisy-gradients: {<<: *large, start: zero, gradient_noise: 0.5}
    ode: {kind: ode, steps: 10000000, only: [reg_sgd, sgd, fast_decay, lsqr]}
