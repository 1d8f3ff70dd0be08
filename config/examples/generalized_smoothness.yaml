# A symmetric start is a saddle of this matrix factorisation: most optimisers stop there.
cases:
  generalized_smoothness:
    factors:
      input: generalized_smoothness/factors.py:loss
      shape: [7, 2]
      method: perturbed_gd
