"""Steps of the online_to_batch study."""
