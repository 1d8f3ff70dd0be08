"""Convex problems: optimistic online-to-batch conversions and their rivals."""
