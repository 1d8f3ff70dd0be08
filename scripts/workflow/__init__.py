"""Measurements of the workflow itself."""
