# The emulators benchmark at each size. `optatlas list emulators` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [fno]
  problems:
    advection:
      equation: advection
      train: 50
      test: 4
      training: {updates: 40}
      sizes: {fno: {width: 4, depth: 1, modes: 4}}

quick:
  seeds: [0, 1, 2]
  problems:
    burgers:
      equation: burgers
      train: 500
      methods: [convnet]
      training: {updates: 600}
      sizes: {convnet: {width: 16, depth: 8}}
    advection:
      equation: advection
      test: 10
      steps: 20
      methods: [fno, stencil]
      training: {updates: 400}
      sizes: {fno: {width: 8, depth: 4, modes: 8}}

standard:
  seeds: [0, 1, 2]
  seeds_per_job: 3
  problems:
    burgers:
      equation: burgers
      train: 500
      test: 100
      training: {updates: 1000}
      # A shock moves up to 8 points a step, so a network of convolutions must see that far. The
      # states hold modes 0 and 1 only, so an FNO's further modes would stay untrained.
      sizes:
        convnet: {width: 16, depth: 11}
        resnet: {width: 12, depth: 5}
        dilated_resnet: {width: 16, depth: 2}
        unet: {width: 6}
        fno: {width: 8, depth: 4, modes: 3}
        transformer: {width: 16, depth: 1}
      sweep: {method: convnet, picard: [4]}
    advection:
      equation: advection
      test: 10
      steps: 50
      training: {updates: 400}
      sizes:
        convnet: {width: 24, depth: 4}
        resnet: {width: 18, depth: 3}
        dilated_resnet: {width: 20, depth: 1}
        unet: {width: 6}
        fno: {width: 8, depth: 4, modes: 12}
        transformer: {width: 16, depth: 1}
      sweep: {method: fno, horizon: [20]}

paper:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
          24, 25, 26, 27, 28, 29]
  seeds_per_job: 5
  problems:
    burgers:
      equation: burgers
      train: 500
      training: {updates: 100000, batch: 32, rate: 3.0e-4, warmup: 0.05}
      sweep: {method: unet, picard: [2, 3, 4], reference: true}
    advection: &advection
      equation: advection
      test: 10
      steps: 5000
      training: {updates: 10000, batch: 32, rate: 1.0e-3}
      sweep: {method: fno, horizon: [5, 20], unroll: [2, 5], reference: true}
    advection_explicit: {<<: *advection, scheme: explicit, sweep: {}}
    advection_2d: &beyond
      equation: advection_2d
      steps: 50
      methods: [resnet, unet, fno, multiplier]
      training: {updates: 10000, rate: 1.0e-3, standardise: true, increment: true}
    burgers_2d: {<<: *beyond, equation: burgers_2d}
    kuramoto_sivashinsky: {<<: *beyond, equation: kuramoto_sivashinsky, horizon: 25, steps: 400}
    kolmogorov: {<<: *beyond, equation: kolmogorov, train: 100, horizon: 20}
