"""Grids, vectors and arrays."""
