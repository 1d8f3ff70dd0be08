"""The lithography study."""
