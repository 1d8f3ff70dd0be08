# The RODS benchmark at each size. `optatlas list rods` explains the keys.
smoke:
  seeds: [0]
  methods: [rods, two_pass, euler]
  problems:
    grid: {updates: 60, calibration: 100, tuning: 100, samples: 200}

quick:
  seeds: [0]
  problems:
    grid: {samples: 3000, tuning: 500}

standard:
  seeds: [0, 1, 2]
  problems:
    grid: {}
    shapes: &shapes
      kind: shapes
      updates: 3500
      calibration: 300
      tuning: 400
      samples: 1000
      schedule: {steps: 24, sigma_max: 20, sigma_min: 0.02}
      steering:
        radius: 3
        window: [1.2, 2.9]
        residual_sigma: 0.5
        variance_window: [0.9, 3.6]
        repair_radius: 3
        repair_window: [0.17, 1.3]
  sweep: {radii: [0.33, 1], flag_rates: [0.4, 0.9]}

paper:
  seeds: [0, 1, 2, 3, 4]
  problems:
    grid: {samples: 20000, tuning: 5000}
    shapes: {<<: *shapes, calibration: 500, samples: 10000, tuning: 2000}
    # A labelled stand-in for the paper's faces and hands. A cell has 25 pixels, so lengths and
    # noise levels are five times those of the small shapes.
    large_shapes:
      kind: large_shapes
      updates: 50000
      samples: 5000
      steering:
        radius: 15
        window: [6, 14.5]
        residual_sigma: 2.5
        variance_window: [4.5, 18]
        repair_radius: 15
        repair_window: [0.85, 6.5]
  sweep: {radii: [0.5, 1, 2, 4], windows: [0.25, 0.5, 1, 2, 4]}
