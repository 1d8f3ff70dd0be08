"""Bayesian optimisation: one Gaussian process and one ask/tell loop; heat kernels, GP-UCB."""
