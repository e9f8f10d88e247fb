"""The engine: flights in, maps and sprayer files out. It never imports QGIS or Qt."""
