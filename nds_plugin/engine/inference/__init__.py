"""Running a model over a field, tile by tile."""
