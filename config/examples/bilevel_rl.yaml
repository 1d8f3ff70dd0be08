# Which of two clips of a cart is the better parking? The labels are simulated: see make_parking.py.
cases:
  bilevel_rl:
    parking:
      input: bilevel_rl/preferences.csv
      trajectories: bilevel_rl/trajectories.csv
      env: bilevel_rl/parking.py:Parking
      steps: 25000
      batch: 1600
