"""Optimisers that treat weight matrices as matrices: ASGO, DASGO and their rivals."""
