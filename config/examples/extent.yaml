# The roundness of a bore, from 90 probed points in millimetres.
cases:
  extent:
    bore:
      input: extent/bore.csv
      kernel_size: 12
      train: false  # one small cloud is not worth the seconds that a network takes to train
