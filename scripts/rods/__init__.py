"""The steps of the RODS study."""
