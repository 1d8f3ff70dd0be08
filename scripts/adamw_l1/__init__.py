"""Steps of the adamw_l1 study."""
