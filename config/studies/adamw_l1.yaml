# The adamw_l1 benchmark at each size. `optatlas list adamw_l1` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [theorem, sgd]
  sweep: {steps: [1024, 65536], dimensions: [16, 64]}
  widths: [16, 32]
  training: {model: {blocks: 1}, steps: 6, batch: 2, context: 32, evaluation_windows: 4}
  probing: {every: 2, averages: 2, average: 2}

quick:
  seeds: [0, 1, 2, 3]
  widths: [32, 64, 128]
  training: {steps: 60, evaluation_windows: 16}
  probing: {averages: 3, average: 8}

standard:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
  seeds_per_job: 16
  sweep: {noises: [4, 1, 0]}
  widths: [32, 64, 128, 256]
  repeats: 3
  training: {steps: 100, batch: 4, evaluation_windows: 16}
  probing: {averages: 3}

paper:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
  seeds_per_job: 16
  sweep: {steps: [256, 1024, 4096, 16384, 65536, 262144, 1048576], noises: [4, 1, 0]}
  widths: [96, 192, 384, 768]
  repeats: 3
  training: {model: {preset: base}, steps: 2400, batch: 32, accumulation: 8, context: 256}
  probing: {averages: 20}
