"""Steps of the generalized_smoothness study."""
