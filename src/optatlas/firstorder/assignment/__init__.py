"""Quadratic assignment: facility layout and graph matching."""
