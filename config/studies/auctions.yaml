# The auctions benchmark at each size. `optatlas list auctions` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [bundleflow_warm, size_pricing, grand_bundle]
  problems:
    regions-10: {items: 10, buyers: 400}
  training: {menu_size: 16, steps: 60, batch: 64}
  flow: {steps: 150, batch: 64}

quick:
  seeds: [0, 1, 2]
  methods:
    [bundleflow_warm, bundleflow, size_pricing, grand_bundle, random_bundles, rochetnet,
     big_bundles, small_bundles]
  problems:
    regions-50: {items: 50, buyers: 8000}
    two-items: &two
      distribution: additive
      items: 2
      buyers: 40000
      only: [bundleflow_warm, grand_bundle]
      training: {menu_size: 16, batch: 1024}
  training: {menu_size: 64, steps: 500, batch: 128}

standard:
  seeds: [0, 1, 2]
  seeds_per_job: 3
  problems:
    regions-50: {items: 50, buyers: 30000}
    arbitrary-50:
      distribution: arbitrary
      items: 50
      buyers: 30000
      only: &few [bundleflow_warm, size_pricing, grand_bundle, random_bundles, rochetnet]
    regions-10: {items: 10, buyers: 30000, only: *few}
    two-items: {<<: *two, buyers: 400000, only: [bundleflow_warm, size_pricing, grand_bundle]}
  training: {menu_size: 256, steps: 800, batch: 128}
  overrides:
    bundleflow: {menu_size: 64, steps: 8000}
  ablations: &ablations
    1 bundle an offer: {support: 1}
    2 bundles an offer: {support: 2}
    8 bundles an offer: {support: 8}
    frozen bundles: {move_bundles: false}
    16 offers: {menu_size: 16}
    64 offers: {menu_size: 64}
  check_generators: true

paper:
  seeds: [0, 1, 2]
  methods:
    [bundleflow_warm, bundleflow, size_pricing, grand_bundle, bundle_search, random_bundles,
     rochetnet, big_bundles, small_bundles]
  problems:
    regions-upv-50: {distribution: regions, private: uniform, items: 50, buyers: 100000}
    regions-npv-50: {distribution: regions, private: normal, items: 50, buyers: 100000}
    arbitrary-upv-50: {distribution: arbitrary, private: uniform, items: 50, buyers: 100000}
    arbitrary-npv-50: {distribution: arbitrary, private: normal, items: 50, buyers: 100000}
    regions-upv-10: {distribution: regions, private: uniform, items: 10, buyers: 100000}
    regions-npv-10: {distribution: regions, private: normal, items: 10, buyers: 100000}
    arbitrary-upv-10: {distribution: arbitrary, private: uniform, items: 10, buyers: 100000}
    arbitrary-npv-10: {distribution: arbitrary, private: normal, items: 10, buyers: 100000}
    regions-upv-75: {distribution: regions, private: uniform, items: 75, buyers: 100000}
    regions-npv-75: {distribution: regions, private: normal, items: 75, buyers: 100000}
    arbitrary-upv-75: {distribution: arbitrary, private: uniform, items: 75, buyers: 100000}
    arbitrary-npv-75: {distribution: arbitrary, private: normal, items: 75, buyers: 100000}
    regions-upv-100: {distribution: regions, private: uniform, items: 100, buyers: 100000}
    regions-npv-100: {distribution: regions, private: normal, items: 100, buyers: 100000}
    arbitrary-upv-100: {distribution: arbitrary, private: uniform, items: 100, buyers: 100000}
    arbitrary-npv-100: {distribution: arbitrary, private: normal, items: 100, buyers: 100000}
    regions-upv-125: {distribution: regions, private: uniform, items: 125, buyers: 100000}
    regions-npv-125: {distribution: regions, private: normal, items: 125, buyers: 100000}
    arbitrary-upv-125: {distribution: arbitrary, private: uniform, items: 125, buyers: 100000}
    arbitrary-npv-125: {distribution: arbitrary, private: normal, items: 125, buyers: 100000}
    regions-upv-150: {distribution: regions, private: uniform, items: 150, buyers: 100000}
    regions-npv-150: {distribution: regions, private: normal, items: 150, buyers: 100000}
    arbitrary-upv-150: {distribution: arbitrary, private: uniform, items: 150, buyers: 100000}
    arbitrary-npv-150: {distribution: arbitrary, private: normal, items: 150, buyers: 100000}
    regions-upv-500:
      items: 500
      buyers: 100000
      only: [bundleflow_warm, bundleflow, size_pricing, grand_bundle]
  holdout: {validation: 0.05, test: 0.05}
  training: {menu_size: 5000, steps: 22000, batch: 128}
  ablations: *ablations
  flow: {steps: 30000, batch: 2048}
  check_generators: true
