targets:
  strength: max
  cost: min
  gloss: {at_least: 80, bounds: [0, 100]}
factors:
  resin: {low: 40, high: 80, step: 0.5}
  hardener: {low: 10, high: 35, step: 0.5}
  silica: {low: 0, high: 25, step: 0.5}
  talc: {low: 0, high: 25, step: 0.5}
  fibre: {low: 0, high: 15, step: 0.5}
  cure: {low: 80, high: 160, step: 5}
constraints:
  - {sum: [resin, hardener, silica, talc, fibre], equals: 100}
  - {nonzero: [silica, talc, fibre], at_most: 2}
