# The lithography benchmark at each size. `optatlas list lithography` explains the keys.
smoke:
  seeds: [0]
  methods: [tokman, simple_ilt, uncorrected]
  clips: 2
  optics: {source: quasar}
  correction: {steps: 20}
  network: {width: 16, blocks: 1, denoising_steps: 1, clips: 8, updates: 20}
  ablation: {clips: 2, budgets: [3, 6]}

quick:
  seeds: [0]
  methods: [tokman, edge_ilt, network, multilevel_ilt, model_opc, uncorrected]
  clips: 3
  correction: {steps: 300}
  network: {denoising_steps: 3, clips: 64, updates: 100}
  ablation: {clips: 3, budgets: [5, 20, 80]}

standard:
  seeds: [0, 1, 2]
  clips: 10
  field: 5000
  correction: {steps: null}
  network: {clips: 1280, updates: 400}
  ablation: {clips: 6, budgets: [5, 10, 20, 40, 160], aligned: true}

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
  ablation: {clips: 100, budgets: [5, 10, 20, 40, 80, 160, 640], aligned: true}
