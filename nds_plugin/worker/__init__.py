"""Runs jobs in the engine's process without ever blocking QGIS."""
