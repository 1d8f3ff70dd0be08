"""Frank-Wolfe for a difference of convex functions."""
