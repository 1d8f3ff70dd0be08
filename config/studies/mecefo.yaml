# The mecefo benchmark at each size. `optatlas list mecefo` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [mecefo, drop]
  training: {model: {width: 16, heads: 2}, steps: 10, batch: 2, context: 16, evaluation_windows: 4}
  schedule: low
  kills: 0
  widths: [32]
  turns: 2
  rate_steps: [2, 8]
  rate_draws: 2
  quality: null

quick:
  seeds: [0, 1]
  methods: [mecefo, mecefo_balanced, exact, exact_balanced, drop]
  training: {steps: 24, batch: 2, context: 32, evaluation_windows: 16}
  schedule: low
  kills: 2
  widths: [128]
  turns: 6
  rate_steps: [10, 40]
  rate_draws: 2
  quality: {training: {replicas: 4, accumulation: 1, batch: 4}, schedules: [high], methods: [mecefo]}

standard:
  seeds: [0, 1, 2, 3, 4, 5]
  seeds_per_job: 6
  training: {model: {blocks: 4}, steps: 60, batch: 2, context: 32, evaluation_windows: 256}
  kills: 10
  turns: 10
  quality:
    training: {replicas: 4, stages: 4, steps: 120, batch: 4, accumulation: 1}
    schedules: [high]
    methods: [mecefo, mecefo_balanced]
  pace:
    training: {model: {width: 128, blocks: 4}, replicas: 2, stages: 4, steps: 10, context: 128, evaluation_windows: 1}

# The paper trains LLaMA models of 350M to 7B parameters on C4, with 32 GPUs. This is its count of
# ranks and its largest number of steps, on the base preset. Name the corpus in `files`.
paper:
  seeds: [0, 1, 2]
  training: {model: {preset: base}, steps: 60000, batch: 8, accumulation: 16, context: 256, lr: 0.001}
  layouts: [[8, 4]]
  schedule: high
  widths: [1024, 4096]
  quality: {training: {replicas: 8, stages: 4, steps: 6000}}
  pace: {}
