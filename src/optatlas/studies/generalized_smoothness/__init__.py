"""The generalized_smoothness study."""
