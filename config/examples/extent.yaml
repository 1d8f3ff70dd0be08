# The roundness of a bore, from 90 probed points in millimetres.
cases:
  extent:
    bore:
      input: extent/bore.csv
      kernel_size: 12
      network: {steps: 20}  # a brief training, to be quick; the default is 400
