# The heat_kernels benchmark at each size. `optatlas list heat_kernels` explains the keys.
smoke:
  seeds: [0, 1]
  methods: [heat, bodi, hill_climbing, random]
  generations: 2
  problems:
    maxsat: {task: maxsat, evaluations: 26, relocate: true}
    reaction: {task: reaction, evaluations: 16, initial: 10, only: [heat, hill_climbing, random]}

quick:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  methods: [heat, bodi, hill_climbing, genetic, random]
  problems:
    maxsat-40: {task: maxsat, evaluations: 40, relocate: true}
    pest-100:
      task: pest
      evaluations: 100
      only: [heat, hill_climbing, genetic, random]
      peers: {optuna_tpe: 3, optuna_gp: 1}
    reaction:
      task: reaction
      evaluations: 50
      initial: 10
      only: [heat, hill_climbing, random]
      peers: {optuna_tpe: 10, optuna_gp: 2}

standard:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  seeds_per_job: 10
  methods: [heat, bodi, hill_climbing, genetic, random]
  problems:
    maxsat-40: {task: maxsat, evaluations: 40, relocate: true}
    maxsat: {task: maxsat, relocate: only}
    pest: {task: pest, relocate: only}
    labs: {task: labs, relocate: only}
    contamination: {task: contamination, relocate: only}
    ackley: {task: ackley, relocate: only}
    pest-100:
      task: pest
      evaluations: 100
      only: [heat, hill_climbing]
      peers: {optuna_tpe: 10, optuna_gp: 3}
    reaction: {task: reaction, evaluations: 50, initial: 10, peers: {optuna_tpe: 10, optuna_gp: 3}}

paper:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  generations: 500
  problems:
    maxsat: {task: maxsat, relocate: true}
    pest: {task: pest, relocate: true}
    labs: {task: labs, relocate: true}
    contamination: {task: contamination, relocate: true}
    ackley: {task: ackley, relocate: true}
    reaction: {task: reaction, evaluations: 50, initial: 10}
