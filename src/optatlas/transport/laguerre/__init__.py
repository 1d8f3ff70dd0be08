"""Exact Laguerre cells: those of the squared distance, which are polygons and polyhedra."""
