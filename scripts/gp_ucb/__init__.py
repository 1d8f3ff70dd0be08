"""Steps of the gp_ucb study."""
