"""From a probability map to stress polygons and application zones."""
