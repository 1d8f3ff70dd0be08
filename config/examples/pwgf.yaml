# Forty particles that repel each other in a trap, all starting at its centre: a saddle.
cases:
  pwgf:
    swarm:
      input: pwgf/swarm.py:energy
      start: zeros
      particles: 40
      dimension: 2
