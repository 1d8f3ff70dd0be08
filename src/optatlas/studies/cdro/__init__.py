"""The cdro study."""
