"""The online_to_batch study."""
