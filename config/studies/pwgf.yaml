# The perturbed flows' benchmark at each size. `optatlas list pwgf` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [pwgf, plain]
  problems:
    matrix: {particles: 10, samples: 30, starts: [saddle]}
  probes: {runs: 2, particles: [10], tolerances: [0.03, 0.01], rate_runs: 2}

quick:
  seeds: [0, 1, 2]
  methods: [pwgf, isotropic, plain, lbfgs]
  problems:
    matrix: {}
    features: {kind: features, starts: [saddle]}
  probes: {runs: 10, particles: [50, 200], tolerances: [0.03, 0.01, 0.003], rate_runs: 3}

standard:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
  seeds_per_job: 20
  methods: [pwgf, pwgf_paper, isotropic, plain, lbfgs]
  problems:
    matrix: {starts: [saddle]}
    matrix-random: {starts: [random], only: [pwgf, pwgf_paper]}
    features: {kind: features, starts: [saddle], only: [pwgf, pwgf_paper, isotropic]}
    mmd: {kind: mmd, particles: 50, starts: [saddle], only: [pwgf, pwgf_paper]}
    features-50: {kind: features, particles: 50, only: [pwgf_paper]}
    matrix-50: {particles: 50, only: [pwgf_paper]}
  probes: {runs: 12, particles: [50, 400, 1600], tolerances: [0.03, 0.01, 0.003], rate_runs: 4}

paper:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  problems:
    matrix: {particles: 400, samples: 800, outputs: 5, inputs: 15}
    features: {kind: features, particles: 400, samples: 800, outputs: 5, inputs: 20}
  flow: {steps: 20000, noise: 0.015}
  probes:
    runs: 50
    particles: [50, 400, 1600, 6400]
    tolerances: [0.03, 0.01, 0.003, 0.001, 0.0003]
    rate_runs: 10
