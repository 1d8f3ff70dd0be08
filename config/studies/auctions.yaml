# The auctions benchmark at each size. `optatlas list auctions` explains the keys.
smoke:
  seeds: [0, 1]
  problems:
    regions-10: {items: 10, buyers: 400}
  training: {menu_size: 16, steps: 40, batch: 64}
  flow: {steps: 150, batch: 64}

quick:
  seeds: [0, 1, 2]
  problems:
    regions-50: {items: 50, buyers: 8000}
  training: {menu_size: 64, steps: 500, batch: 128}

standard:
  seeds: [0, 1, 2]
  problems:
    regions-50: {items: 50, buyers: 30000}
    arbitrary-50: {distribution: arbitrary, items: 50, buyers: 30000}
    regions-10: {items: 10, buyers: 30000}
    arbitrary-10: {distribution: arbitrary, items: 10, buyers: 30000}
  training: {menu_size: 256, steps: 800}
  overrides:
    bundleflow: {menu_size: 64, steps: 8000, batch: 128}

paper:
  seeds: [0, 1, 2]
  problems:
    regions-50: {items: 50, buyers: 100000}
    regions-100: {items: 100, buyers: 100000}
    regions-150: {items: 150, buyers: 100000}
    arbitrary-50: {distribution: arbitrary, items: 50, buyers: 100000}
  training: {menu_size: 5000, steps: 22000, batch: 128}
  flow: {steps: 30000, batch: 2048}
