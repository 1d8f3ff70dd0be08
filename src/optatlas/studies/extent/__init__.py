"""The extent study."""
