# The auctions benchmark at each size. `optatlas list auctions` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [bundleflow, size_pricing, grand_bundle]
  problems:
    regions-10: {items: 10, buyers: 400}
  training: {menu_size: 16, steps: 60, batch: 64}
  flow: {steps: 60, batch: 64}

quick:
  seeds: [0, 1, 2]
  methods:
    [bundleflow, size_pricing, grand_bundle, random_bundles, rochetnet, big_bundles, small_bundles]
  problems:
    regions-50: {items: 50, buyers: 8000}
    two-items: &two
      distribution: additive
      items: 2
      buyers: 40000
      only: [bundleflow, grand_bundle]
      training: {menu_size: 16, batch: 1024}
      once: true
  training: {menu_size: 64, steps: 500, batch: 128}

standard:
  seeds: [0, 1, 2]
  seeds_per_job: 3
  methods: &methods
    [bundleflow, no_network, bundleflow_warm, size_pricing, grand_bundle, bundle_search,
     random_bundles, rochetnet, big_bundles, small_bundles]
  problems:
    regions-50: {items: 50, buyers: 20000}
    arbitrary-100:
      distribution: arbitrary
      items: 100
      buyers: 20000
      only: &few
        [bundleflow, size_pricing, grand_bundle, random_bundles, rochetnet, big_bundles,
         small_bundles]
    regions-150: {items: 150, buyers: 20000, only: *few}
    regions-500:
      {items: 500, buyers: 8000, only: [bundleflow, size_pricing, grand_bundle], once: true}
    two-items: {<<: *two, buyers: 200000, only: [bundleflow, size_pricing, grand_bundle]}
  training: {menu_size: 256, steps: 800, batch: 128}
  ablations: &ablations
    flow from the centre only: {method: bundleflow, flow: {corners: false, slope_penalty: 0}}
    no slope penalty: {method: bundleflow, flow: {slope_penalty: 0}}
    1 point an offer: {method: bundleflow, support: 1}
    2048 offers: {method: bundleflow, menu_size: 2048, once: true}
  check_generators: true

paper:
  seeds: [0, 1, 2]
  methods: *methods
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
      only: [bundleflow, size_pricing, grand_bundle]
  holdout: {validation: 0.05, test: 0.05}
  training: {menu_size: 5000, steps: 22000, batch: 128}
  ablations: *ablations
  flow: {steps: 30000, batch: 2048}
  check_generators: true
