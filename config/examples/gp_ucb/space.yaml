target: hardness
goal: max
factors:
  temperature: {low: 120, high: 220}
  minutes: {type: integer, low: 5, high: 90}
  hardener: {low: 0.01, high: 1, log: true}
