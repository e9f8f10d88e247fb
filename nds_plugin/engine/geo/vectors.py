"""All that the rest of the engine does with vectors, under one name."""

from nds_plugin.engine.geo.features import Features, reproject
from nds_plugin.engine.geo.rasterizing import for_rasterio, polygonize, rasterize_mask, rasterize_on
from nds_plugin.engine.geo.shapes import Geometries, intersecting, polygonal, polygons_of, tiled_ground, without_holes
from nds_plugin.engine.geo.vector_files import read_features, read_lines, read_polygons, write_polygons

__all__ = [
    "Features",
    "Geometries",
    "for_rasterio",
    "intersecting",
    "polygonal",
    "polygonize",
    "polygons_of",
    "rasterize_mask",
    "rasterize_on",
    "read_features",
    "read_lines",
    "read_polygons",
    "reproject",
    "tiled_ground",
    "without_holes",
    "write_polygons",
]
