"""The gp_ucb study."""
