"""Simulated fields, fitting and scoring."""
