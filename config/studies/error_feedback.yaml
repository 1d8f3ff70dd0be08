# The error_feedback benchmark at each size. `optatlas list error_feedback` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [ef21, cgd]
  rows: 60
  accuracy: 0.001
  rounds: 150
  certified_rounds: 300
  theory: {kappas: [2], epsilons: [0.25], searches: 1, cells: 0, side: 8}
  hooks: null

quick:
  seeds: [0, 1]
  rows: 300
  rounds: 2000
  theory: {searches: 2, cells: 1}
  hooks: {steps: 20, rates: [0.1]}

standard:
  seeds: [0, 1, 2]
  seeds_per_job: 3
  hooks: {steps: 200}

paper:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  compressors: ["topk:12", "randk:24", "sign", "rank:1", "powersgd:1"]
  theory: {kappas: [2, 4, 10], epsilons: [0.01, 0.1, 0.25, 0.5, 0.81, 0.99], searches: 18, cells: 2000, side: 200}
  hooks: {steps: 3000, rates: [0.01, 0.03, 0.1, 0.3]}
