# Service areas for twelve depots, each as large as its capacity, in a region of 60 by 40 km.
cases:
  semidiscrete_ot:
    depots:
      input: semidiscrete_ot/depots.csv
      weight: capacity
      capacity: shares
      source_options: {bounds: [[0, 60], [0, 40]]}
      method: newton  # it is exact here, so no other method need be tried
