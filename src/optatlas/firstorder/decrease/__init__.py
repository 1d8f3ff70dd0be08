"""Decrease procedures under generalised smoothness, which end at a certified point."""
