"""What the QGIS side and the engine both speak. Standard library only."""
