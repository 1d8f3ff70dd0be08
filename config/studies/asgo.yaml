# The asgo benchmark at each size. `optatlas list asgo` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [asgo, adamw]
  training: {model: {width: 32, blocks: 1}, steps: 10, batch: 4, context: 32, evaluation_windows: 8}
  tuning: {trials: 2}
  turns: 0
  convex_steps: 10
  convex_draws: 2

quick:
  seeds: [0, 1, 2]
  methods: [asgo, adamw, muon, dasgo, shampoo, asgo_released]
  training: {steps: 50, evaluation_windows: 64}
  tuning: {trials: 3}
  turns: 4
  equal_time: false
  convex_steps: 100

standard:
  seeds: [0, 1, 2]
  seeds_per_job: 3
  methods: [asgo, adamw, muon, asgo_released]
  training: {model: {preset: small}, steps: 140, batch: 32, evaluation_windows: 128}
  tuning: {trials: 4}
  turns: 4
  equal_time: false

# The paper trains on OpenWebText: name it in `files`, and set `text.tokenizer` to
# openai-community/gpt2.
paper:
  seeds: [0, 1, 2]
  training: {model: {preset: base}, steps: 2400, batch: 32, accumulation: 8, context: 256, evaluation_windows: 1024}
  tuning: {trials: 8, rate: 0.005, factor: 2}
  turns: 5
