"""Extent measures of point clouds: kernels that keep every width, and enclosing shapes."""
