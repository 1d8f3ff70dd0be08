"""The asgo study."""
