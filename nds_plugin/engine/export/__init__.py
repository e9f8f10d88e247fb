"""Sprayer files, one module a format."""
