"""Recent optimisation methods, run on your data and measured against strong baselines."""
