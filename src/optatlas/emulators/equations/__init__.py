"""Finding the equation behind trajectories, and stepping it. Nothing here loads torch."""
