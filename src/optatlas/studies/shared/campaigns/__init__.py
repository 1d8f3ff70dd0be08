"""What heat_kernels and gp_ucb share: searches, and a case's next experiments."""
