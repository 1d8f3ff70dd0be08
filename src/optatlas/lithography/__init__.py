"""Manhattan mask optimisation. Lengths are in nanometres, and images are indexed [y, x]."""
