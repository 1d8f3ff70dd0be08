"""Steps of the extent study."""
