# The generalized_smoothness benchmark at each size. `optatlas list generalized_smoothness`
# explains the keys.
smoke:
  seeds: [0, 1]
  methods: [quasi_newton, perturbed_gd, trust_exact]
  trials: 5
  starts: 3
  problems:
    orthogonal: {size: 10, start: orthogonal}
    saddle: {size: 10}

quick:
  seeds: [0, 1, 2, 3, 4]
  methods: [quasi_newton, perturbed_gd, level_gd, restarted_sgd, spectral, trust_exact, gd,
            adaptive_gd, lbfgs, tuned_gd, sgd]
  trials: 40
  starts: 20
  problems: &problems
    orthogonal:
      start: orthogonal
      only: [quasi_newton, perturbed_gd, level_gd, adam, lbfgs, trust_krylov, trust_exact]
    random-1: &random
      start: random
      calls: 3000
      only: [quasi_newton, level_gd, gd, adaptive_gd, fixed_gd, adam, lbfgs, tuned_gd, clipped_gd, backtracking]
    random-3: {<<: *random, norm: 3}
    random-10: {<<: *random, norm: 10}
    saddle-10: {size: 10, only: [perturbed_gd, perturbed_theory]}
    saddle-100: &saddle {repeats: 12, only: [quasi_newton, perturbed_gd, level_gd]}
    saddle-1000: {<<: *saddle, size: 1000, repeats: 1}
    saddle-10000: {<<: *saddle, size: 10000, repeats: 1}
    noisy-saddle: &noisy {noise: 0.5, eps: 0.1, repeats: 15, only: [restarted_sgd]}
    noisy-random: {<<: *noisy, start: random, repeats: 1, only: [sgd, restarted_sgd]}
    sampled-2: &sampled {kind: sampled, size: 50, rows: 2, repeats: 2, only: [quasi_newton, spectral]}
    sampled-3: {<<: *sampled, rows: 3}
    sampled-4: {<<: *sampled, rows: 4}
    sampled-6: {<<: *sampled, rows: 6}
    sampled-10: {<<: *sampled, rows: 10}

standard: &standard
  seeds: [0, 1, 2, 3, 4]
  seeds_per_job: 5
  network: 8
  problems:
    <<: *problems
    orthogonal:
      start: orthogonal
      repeats: 10
      only: [quasi_newton, perturbed_gd, level_gd, adam, lbfgs, trust_krylov, trust_exact]
    random-1: {<<: *random, calls: 20000}
    random-3: {<<: *random, norm: 3, calls: 20000}
    random-10: {<<: *random, norm: 10, calls: 20000}
    saddle-100: {<<: *saddle, repeats: 40}
    theory-100: {only: [perturbed_theory]}
    noisy-saddle: {<<: *noisy, repeats: 40}
    sampled-2: {<<: *sampled, repeats: 10}
    sampled-3: {<<: *sampled, rows: 3, repeats: 10}
    sampled-4: {<<: *sampled, rows: 4, repeats: 10}
    sampled-6: {<<: *sampled, rows: 6, repeats: 10}
    sampled-10: {<<: *sampled, rows: 10, repeats: 10}
    sampled-large: {<<: *sampled, size: 200, rows: 6, repeats: 10}
    pca: {kind: pca, rank: 5, eps: 1.0e-6, only: [quasi_newton, perturbed_gd, level_gd, spectral]}

# The paper's experiment is the one on powers, which every size has.
paper:
  <<: *standard
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
  trials: 2000
  starts: 1000
  network: 32
