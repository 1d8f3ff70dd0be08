"""Steps of the mecefo study."""
