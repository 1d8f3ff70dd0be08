# The bilevel benchmark at each size. `optatlas list bilevel_rl` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [penalty, alternating]
  problems:
    pendulum: {steps: 10000, batch: 1000, labels: 40, episodes: 2, reward: quadratic, teacher_noise: 1}
  theory: {runs: 4, accuracies: [2, 3, 4], lqr_runs: 2, lqr_steps: 6}

quick:
  seeds: [0, 1, 2]
  methods: [penalty, alternating, true_reward]
  problems:
    pendulum: {steps: 160000, batch: 3200, labels: 400, episodes: 25, reward: quadratic, teacher_noise: 1}
  theory: {accuracies: [3, 4, 5, 6], lqr_runs: 2, lqr_steps: 50}

standard:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7]
  seeds_per_job: 8
  problems:
    pendulum: &pendulum {labels: 400, episodes: 50, reward: quadratic, teacher_noise: 1}
    clip-0.1: &clipped {<<: *pendulum, clip: 0.1, runs: 3, only: [penalty, penalty_restart]}
    unclipped: {<<: *clipped, clip: 1000}
  shaping_steps: 320000
  theory: {lqr_states: [1, 4], lqr_runs: 4, lqr_accuracies: [2, 3, 4, 5], solvers: true}

# Needs gymnasium[mujoco]. These tasks stand in for the paper's Walker-walk and Door-open.
paper:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  problems:
    walker: &large
      {env: Walker2d-v5, labels: 100, steps: 1000000, segment: 50, policy: neural, reward: neural}
    pusher: {<<: *large, env: Pusher-v5, labels: 1000}
    pendulum: {labels: 400, episodes: 200, reward: quadratic, teacher_noise: 1}
    wrong-labels: {labels: 400, episodes: 200, reward: quadratic, teacher_noise: 1, mistakes: 0.1}
    mountain-car: {env: MountainCarContinuous-v0, reward: neural, steps: 160000}
  shaping_steps: 320000
  theory:
    accuracies: [3, 4, 5, 6, 7, 8, 9, 10]
    lqr_runs: 10
    lqr_states: [1, 4]
    lqr_accuracies: [2, 3, 4, 5, 6, 7]
    solvers: true
