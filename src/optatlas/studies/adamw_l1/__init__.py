"""The adamw_l1 study."""
