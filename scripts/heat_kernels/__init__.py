"""Steps of the heat_kernels study. gp_ucb shares its searches and its case."""
