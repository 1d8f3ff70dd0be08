# The dc_frank_wolfe benchmark at each size. `optatlas list dc_frank_wolfe` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [dcfw_tabu, dcfw, frank_wolfe]
  seconds: 0.02
  calls: 200
  assignments:
    grid-12: {kind: grid, size: 12}
    tree-12: {kind: tree, size: 12}
  problems:
    alignment: {kind: alignment, size: 6, words: 200, calls: 100}

quick:
  seeds: [0, 1]
  methods: [dcfw_tabu, tabu, dcfw, frank_wolfe, faq, dcfw_saving, open_loop, khamaru, projected]
  seconds: 0.1
  calls: 1500
  assignments:
    grid-18: {kind: grid, size: 18}
    grid-30: {kind: grid, size: 30}
    uniform-18: {kind: uniform, size: 18}
    uniform-30: {kind: uniform, size: 30}
    tree-18: {kind: tree, size: 18}
    tree-30: {kind: tree, size: 30}
    clustered-18: {kind: clustered, size: 18}
    clustered-30: {kind: clustered, size: 30}
    asymmetric-18: {kind: asymmetric, size: 18}
    asymmetric-30: {kind: asymmetric, size: 30}
  problems: &problems
    simplex: {kind: simplex}
    l1-ball: {kind: l1}
    alignment: {kind: alignment, size: 20, calls: 1000}

standard:
  seeds: [0, 1, 2]
  seeds_per_job: 3
  methods: [dcfw_tabu, frank_wolfe_tabu, tabu, memetic, faq_swaps, dcfw, frank_wolfe, dcfw_saving,
            open_loop, khamaru, projected]
  seconds: 0.25
  assignments:
    grid-20: {kind: grid, size: 20}
    grid-30: {kind: grid, size: 30}
    grid-45: {kind: grid, size: 45}
    uniform-20: {kind: uniform, size: 20}
    uniform-30: {kind: uniform, size: 30}
    uniform-45: {kind: uniform, size: 45}
    tree-20: {kind: tree, size: 20}
    tree-30: {kind: tree, size: 30}
    tree-45: {kind: tree, size: 45}
    clustered-20: {kind: clustered, size: 20}
    clustered-30: {kind: clustered, size: 30}
    clustered-45: {kind: clustered, size: 45}
    asymmetric-20: {kind: asymmetric, size: 20}
    asymmetric-30: {kind: asymmetric, size: 30}
    asymmetric-45: {kind: asymmetric, size: 45}
  problems:
    <<: *problems
    alignment-100: {kind: alignment, size: 100, words: 3000, calls: 300}

# The paper runs all of QAPLIB: add its files with `files`.
paper:
  seconds: 600
  calls: 1000000
  assignments:
    grid-100: {kind: grid, size: 100}
    grid-256: {kind: grid, size: 256}
    uniform-100: {kind: uniform, size: 100}
    uniform-256: {kind: uniform, size: 256}
    tree-100: {kind: tree, size: 100}
    tree-256: {kind: tree, size: 256}
    clustered-100: {kind: clustered, size: 100}
    clustered-256: {kind: clustered, size: 256}
    asymmetric-100: {kind: asymmetric, size: 100}
    asymmetric-256: {kind: asymmetric, size: 256}
  problems:
    <<: *problems
    alignment: {kind: alignment, size: 300, words: 10000, calls: 10000}
