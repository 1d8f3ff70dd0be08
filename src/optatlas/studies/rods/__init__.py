"""The rods study."""
