# The lithography benchmark at each size. `optatlas list lithography` explains the keys.
smoke:
  seeds: [0]
  methods: [tokman, simple_ilt, uncorrected]
  clips: 2
  optics: {source: quasar}
  correction: {steps: 20}
  network: {width: 16, blocks: 1, denoising_steps: 4, clips: 2, updates: 4}
  ablation: {clips: 1, budgets: [3]}

quick:
  seeds: [0]
  methods: [tokman, edge_ilt, network, multilevel_ilt, model_opc, uncorrected]
  clips: 3
  correction: {steps: 150}
  network: {denoising_steps: 10, clips: 12, updates: 50}
  ablation: {clips: 2, budgets: [10, 100]}

standard:
  seeds: [0, 1, 2]
  clips: 10
  field: 4000
  correction: {steps: null}
  network: {clips: 96, updates: 300}
  ablation: {clips: 10, budgets: [10, 30, 100]}

paper:
  seeds: [0, 1, 2]
  clips: 100
  field: 30000
  optics: {defocus: 30, dose_range: 0.03}
  network:
    width: 512
    blocks: 6
    heads: 16
    embeddings: true
    aligned: true
    clips: 89697
    updates: 22000
    batch: 40
    learning_rate: 3.0e-4
  correction: {draws: 4}
  ablation: {clips: 100, budgets: [10, 30, 100, 300, 1000], aligned: true}
