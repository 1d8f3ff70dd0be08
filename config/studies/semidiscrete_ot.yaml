# The semi-discrete transport benchmark at each size. `optatlas list semidiscrete_ot` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [tuned_sgd, pot_default]
  budgets: 2
  problems:
    square-20: {sites: 20, samples: 16384}
  rate_problems:
    gaussian-line: {source: gaussian, dimension: 1, sites: 5}
  rates: {runs: 4, exponents: [8, 9, 10], plug_in_runs: 0}

quick:
  seeds: [0, 1, 2]
  budgets: 3
  problems:
    square-100: {samples: 65536}
    image-100:
      source: image
      samples: 65536
      planted_samples: 2097152
      skip: [projected_sgd, pot_default, pot_tuned, emd]
  rate_problems:
    uniform-line-p1.5: {dimension: 1, sites: 10, power: 1.5}
    spike-line: {source: spike, dimension: 1, sites: 10}
    student-line: {source: student, dimension: 1, sites: 10}

standard:
  seeds: [0, 1, 2]
  seeds_per_job: 3
  budgets: 3
  problems:
    square-100: {samples: 262144}
    towns-1000: {sites: 1000, clustered: true, skip: [projected_sgd, pot_default, pot_tuned, emd]}
    gaussian-10d: {source: gaussian, dimension: 10, samples: 65536, planted_samples: 8388608}
  rate_problems:
    uniform-line-p1.5: {dimension: 1, sites: 10, power: 1.5}
    uniform-line-p3: {dimension: 1, sites: 10, power: 3}
    spike-line: {source: spike, dimension: 1, sites: 10}
    student-line: {source: student, dimension: 1, sites: 10}
    gaussian-line: {source: gaussian, dimension: 1, sites: 10}
    gaussian-2d: {source: gaussian, dimension: 2, sites: 10, planted_samples: 8388608}
    gaussian-10d-10: {source: gaussian, dimension: 10, sites: 10, planted_samples: 8388608}
    gaussian-50d: {source: gaussian, dimension: 50, sites: 10, planted_samples: 8388608}
  rates: {runs: 160}

paper:
  seeds: [0, 1, 2, 3, 4]
  problems:
    gaussian-10d: {source: gaussian, dimension: 10, samples: 4194304, planted_samples: 536870912}
    square-100000:
      {sites: 100000, samples: 268435456, skip: [projected_sgd, pot_default, pot_tuned, emd]}
  rate_problems:
    uniform-10d-p1.5: {dimension: 10, sites: 10, power: 1.5, planted_samples: 536870912}
    student-10d: {source: student, dimension: 10, sites: 10, planted_samples: 536870912}
    spike-10d: {source: spike, dimension: 10, sites: 100, planted_samples: 536870912}
  rates: {runs: 100, exponents: [12, 14, 16, 18, 20, 22]}
