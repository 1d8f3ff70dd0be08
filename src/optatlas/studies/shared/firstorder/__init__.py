"""What the steps of the first-order studies share."""
