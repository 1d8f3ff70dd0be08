"""First-order methods, and what they share."""
