"""QGIS layers to job inputs, and results to styled layers."""
