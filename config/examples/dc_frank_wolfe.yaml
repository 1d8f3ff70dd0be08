# Twelve departments of an invented workshop, to be placed in twelve bays.
cases:
  dc_frank_wolfe:
    workshop:
      input: dc_frank_wolfe/trips.csv
      distances: dc_frank_wolfe/metres.csv
      directed: true
      fixed: {Receiving: A1}
      seconds: 0.3
