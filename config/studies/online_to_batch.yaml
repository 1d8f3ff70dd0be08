# The online_to_batch benchmark at each size. `optatlas list online_to_batch` explains the keys.
smoke:
  methods: [universal, strong_paper, unixgrad, lbfgs]
  problems:
    logistic: {calls: 400}
    kappa-10: {loss: quadratic, kappa: 10, only: &one [strong_paper]}
    kappa-100: {loss: quadratic, kappa: 100, only: *one}
    kappa-1000: {loss: quadratic, kappa: 1000, only: *one}

quick:
  # All but tight and nag_restart, whose iterates are those of nag and restart.
  methods: [universal, convex, restart, unixgrad, lbfgs, jrgs, strong, strong_paper, nag, nag_strong,
            lbfgs_tuned, gd, growing, subgradient]
  problems:
    flat-quadratic: &flat
      loss: quadratic
      only: [universal, convex, tight, nag, gd, unixgrad, jrgs, lbfgs]
    logistic: {}
    sparse-logistic: &sparse {rows: 1600, features: 120, density: 0.15}
    absolute: &absolute
      loss: absolute
      rows: 500
      l2: 0
      only: &kinked [universal, growing, unixgrad, jrgs, subgradient, lbfgs, lbfgs_tuned]
    kappa-1e2: &kappa
      loss: quadratic
      kappa: 100
      target: 1.0e-10
      calls: 60000
      only: [strong_paper, strong, nag_strong, restart]
    kappa-1e3: {<<: *kappa, kappa: 1000}
    kappa-1e4: {<<: *kappa, kappa: 10000}
    kappa-1e5: {<<: *kappa, kappa: 100000}

standard: &standard
  seeds: [0, 1, 2, 3, 4]
  seeds_per_job: 5
  problems: &problems
    flat-quadratic: *flat
    logistic: {}
    sparse-logistic: *sparse
    large-logistic: {rows: 30000, features: 5000, density: 0.002, calls: 1000}
    absolute: *absolute
    hinge: {loss: hinge, rows: 500, only: *kinked}
    kappa-1e2: *kappa
    kappa-1e3: {<<: *kappa, kappa: 1000}
    kappa-1e4: {<<: *kappa, kappa: 10000}
    kappa-1e5: {<<: *kappa, kappa: 100000}
    kappa-1e6: {<<: *kappa, kappa: 1000000}

# The paper's own sets are small LIBSVM files: add them with `files`.
paper:
  <<: *standard
  problems:
    <<: *problems
    text-sized: {rows: 20000, features: 47000, density: 0.0016, l2: 5.0e-5, calls: 10000}
