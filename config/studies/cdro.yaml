# The cdro benchmark at each size. `optatlas list cdro` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [cdro, lora]
  problems:
    shortcut: {bias_steps: 20, triples: 32, validation: 16, training: {steps: 12, batch: 6, trials: 1}}

quick:
  seeds: [0, 1, 2]
  methods: [cdro, lora, full, originals]
  turns: 3
  problems:
    shortcut: {training: {steps: 60, batch: 12, trials: 2}}
    free answers:
      task: destinations
      bias_steps: 150
      validation: 16
      training: {steps: 60, batch: 8, rates: [0.01]}
      only: [cdro]

standard:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7]
  seeds_per_job: 8
  methods: [cdro, lora, full, originals, random, largest]
  turns: 8
  problems: &levels
    shortcut: {training: &two {steps: 60, batch: 12, trials: 2}, only: [cdro, lora, full, originals]}
    1 matrix: {training: {<<: *two, share: 0.07}, only: [cdro, random, largest]}
    negation: {task: negation, training: {<<: *two, steps: 120}, only: &few [cdro, lora, full]}
    free answers: {task: destinations, bias_steps: 150, training: *two, only: *few}

# Name real pairs in `files`, and further models in `models`.
paper:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  models: [HuggingFaceTB/SmolLM2-135M-Instruct]
  reading: {max_tokens: 512}
  problems:
    <<: *levels
    shortcut: {}
    8 triples: {triples: 8, only: *few}
    32 triples: {triples: 32, only: *few}
    distilgpt2: {model: distilbert/distilgpt2}
    SmolLM2: {model: HuggingFaceTB/SmolLM2-135M-Instruct}
    SmolLM2 free answers: {model: HuggingFaceTB/SmolLM2-135M-Instruct, task: destinations}
