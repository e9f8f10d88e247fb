"""From polygons to pixels, and back."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from rasterio.features import geometry_mask, shapes
from rasterio.transform import Affine

from nds_plugin.engine.geo.arrays import Integers, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.shapes import Geometries

type Shapes = Geometries | Sequence[shapely.Geometry]


def rasterize_mask(geometries: Shapes, shape: tuple[int, ...], transform: Affine, touched: bool = False) -> Mask:
    """The pixels whose centres lie in any of `geometries` or, with `touched`, that they reach at all."""
    if not len(geometries):
        return np.zeros(shape, bool)
    return np.asarray(geometry_mask(for_rasterio(geometries), shape, transform, all_touched=touched, invert=True))


def for_rasterio(geometries: Shapes) -> list[dict[str, Any]]:
    """The shapes as GeoJSON mappings, made far faster than rasterio makes them."""
    return list(map(json.loads, shapely.to_geojson(geometries)))


def rasterize_on(grid: Grid, geometries: Shapes) -> Mask:
    """The pixels of `grid` whose centres lie in any of `geometries`."""
    return rasterize_mask(geometries, grid.shape, grid.transform)


def polygonize(labels: Integers | Mask, transform: Affine) -> tuple[Geometries, Integers]:
    """The outline and label of each connected patch of pixels that are not 0."""
    found = list(shapes(labels.astype(np.int32), mask=labels != 0, transform=transform))
    polygons = [outline["coordinates"] for outline, _ in found]
    rings = [ring for polygon in polygons for ring in polygon]
    points = np.array([point for ring in rings for point in ring], float).reshape(-1, 2)
    starts = [np.cumsum([0, *map(len, parts)]) for parts in (rings, polygons)]
    outlines = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, starts)
    return outlines, np.array([label for _, label in found], int)
