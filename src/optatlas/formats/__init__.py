"""Readers and writers that several studies share."""
