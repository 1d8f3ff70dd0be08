# The extent benchmark at each size. `optatlas list extent` explains the keys.
smoke:
  seeds: [0]
  methods: [network, grid]
  problems:
    2d-k16: {tuned: {steps: 5}}
  tests: {clouds: 4, points: 100}
  shapes: {kinds: []}

quick:
  seeds: [0]
  methods: [network, greedy, matched, nearest, relaxed, published, construction]
  problems:
    2d-k16: {published: {steps: 800}, tuned: {steps: 100}}
  tests: {clouds: 32}
  shapes: {kinds: [shell], clouds: 200, test_clouds: 32, steps: 150, latent: {steps: 150}}

standard:
  seeds: [0, 1, 2, 3]
  seeds_per_job: 4
  methods: [network, greedy, matched, nearest, relaxed, published, construction]
  problems:
    2d-k16: {published: {steps: 800}}
    3d-k64: {dimension: 3, size: 64, published: {steps: 800}}
  tests: {clouds: 51, more_points: [20000]}
  shapes: {clouds: 500, test_clouds: 51, steps: 300, latent: {steps: 300}}

paper:
  seeds: [0, 1, 2, 3, 4]
  problems:
    2d-k16:
      published: &narrow
        {blocks: 3, hidden: 128, deep: true, steps: 50000, batch: 32, points: 256, rate: 0.001}
      tuned: *narrow
    2d-k64: {size: 64, published: *narrow, tuned: *narrow}
    2d-k16-transformer:
      published: &attending
        {processor: transformer, blocks: 3, hidden: 128, deep: true, steps: 50000, batch: 32,
         points: 256, rate: 0.001}
      tuned: *attending
    5d-k200:
      dimension: 5
      size: 200
      published: &wide
        {blocks: 3, embedding: 64, hidden: 512, deep: true, steps: 50000, batch: 32, points: 256,
         rate: 0.001}
      tuned: *wide
    3d-k16: {dimension: 3, published: *wide, tuned: *wide}
    3d-k64: {dimension: 3, size: 64, published: *wide, tuned: *wide}
  tests: {clouds: 200, more_points: [20000]}
  shapes:
    clouds: 10000
    points: 256
    steps: 50000
    batch: 32
    hidden: 128
    layers: 3
    rate: 0.001
    latent:
      {dimension: 5, size: 150, blocks: 3, embedding: 64, hidden: 512, deep: true, steps: 50000,
       batch: 32, points: 256, rate: 0.001}
  transfer_steps: 20000
