# A time stepper from 100 trajectories of a cheap Burgers solver, judged on 12 accurate ones.
cases:
  emulators:
    burgers:
      input: emulators/coarse.npz
      reference: emulators/reference.npz
      axes: STX
      method: convnet
      sizes: {convnet: {width: 24, depth: 4}}
      horizon: 1
      updates: 400
