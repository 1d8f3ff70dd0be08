# The gp_ucb benchmark at each size. `optatlas list gp_ucb` explains the keys. A seed is a path.
smoke:
  seeds: [0, 1, 2, 3, 4, 5]
  methods: [gp_ucb, ucb_4, mvr]
  problems:
    matern-2.5: {side: 64, steps: 256, refine: true}
  searches:
    branin: {task: branin, evaluations: 8, initial: 5, only: [ucb_4]}

quick:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
  methods: [gp_ucb, ucb_4, ei, mvr]
  problems:
    matern-2.5: {refine: true}
    se: {nu: null, refine: true}

standard:
  # With fewer than 35 paths, no interval could show that a bound holds on 90% of them.
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
    25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35]
  seeds_per_job: 36
  problems:
    matern-2.5: {}
    se: {nu: null, refine: true, only: &pair [gp_ucb, mvr]}
    matern-2.5-long: {steps: 16384, refine: true, only: *pair}
    matern-0.5: {nu: 0.5, only: [gp_ucb]}
    matern-3.5-2d: {nu: 3.5, dimension: 2, side: 20, length: 0.2, noise_variance: 0.25, only: [gp_ucb]}
  searches:
    branin: {task: branin, evaluations: 30, initial: 5, only: [ucb_4, ei], peers: {optuna_gp: 10}}

paper:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
  seeds_per_job: 20
  problems:
    matern-2.5: {noise_variance: 3, steps: 200, refine: true}
  searches:
    hartmann6:
      {task: hartmann6, evaluations: 100, initial: 10, only: [ucb_4, ei], peers: {optuna_gp: 10}}
