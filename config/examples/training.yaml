# A model of your own in the three training studies. `--set seeds=[0,1,2]` can show a winner.
cases:
  asgo:
    spirals:
      input: training/spirals.py:workload
      methods: [asgo, adamw]
      steps: 60
      tuning: {trials: 3}
      turns: 2
