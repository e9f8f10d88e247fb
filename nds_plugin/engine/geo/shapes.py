"""Repairing and comparing polygons."""

from contextlib import suppress

import numpy as np
import shapely
from numpy.typing import NDArray

from nds_plugin.engine.geo.arrays import Integers

type Geometries = NDArray[np.object_]
PLAIN_CORNERS = 500
ROUNDING_M2 = 1e-4
TRIAL_TILES = 200


def polygonal(shape: shapely.Geometry | None) -> shapely.Geometry:
    """The areas of `shape`, repaired, without any stray lines and points."""
    if isinstance(shape, shapely.Polygon | shapely.MultiPolygon) and shape.is_valid:
        return shape
    return shapely.union_all(polygons_of(shapely.make_valid(shape, method="structure") if shape else None))


def polygons_of(shape: shapely.Geometry | Geometries | None) -> Geometries:
    """The single polygons in `shape`."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return np.asarray(parts[shapely.area(parts) > 0])


def without_holes(shape: shapely.Geometry) -> shapely.Geometry:
    """All the ground inside the outer rings of `shape`."""
    return shapely.union_all(shapely.polygons(shapely.get_exterior_ring(polygons_of(shape))))


def tiled_ground(areas: Geometries) -> shapely.Geometry | None:
    """The ground that valid `areas` in metres cover, if they fit together like tiles and so none overlaps another.

    Edges that two of them share cancel, which is far quicker than any overlay. What is left is a valid shape of their
    whole size only if no ground is covered twice. None says only that this could not be shown.
    """
    if len(areas) > TRIAL_TILES and not tiled_ground(areas[:TRIAL_TILES]):  # it is slow only where nothing cancels
        return None
    with suppress(shapely.GEOSException):
        ground = shapely.coverage_union_all(areas)
        if abs(ground.area - shapely.area(areas).sum()) < ROUNDING_M2 and ground.is_valid:
            return ground
    return None


def intersecting(first: Geometries, second: Geometries) -> tuple[Integers, Integers]:
    """Index pairs of areas that meet. Healthy ground can have thousands of holes, which GEOS would visit for each pair.

    So the plainer one's edge is tested against the more detailed one. If they do not meet, only one that lies wholly in
    the plainer is left.
    """
    if max(shapely.get_num_coordinates(shapes).max(initial=0) for shapes in (first, second)) <= PLAIN_CORNERS:
        ones, others = shapely.STRtree(second).query(first, "intersects")
        return ones, others
    first, first_rows = shapely.get_parts(first, return_index=True)
    second, second_rows = shapely.get_parts(second, return_index=True)
    ones, others = shapely.STRtree(second).query(first)
    swap = shapely.get_num_coordinates(first)[ones] < shapely.get_num_coordinates(second)[others]
    detailed = np.where(swap, second[others], first[ones])
    plain = np.where(swap, first[ones], second[others])
    corners = np.where(swap, _corners(second)[others], _corners(first)[ones])
    shapely.prepare(detailed)
    hits = shapely.intersects(detailed, shapely.boundary(plain)) | shapely.intersects(plain, corners)
    return first_rows[ones[hits]], second_rows[others[hits]]


def _corners(polygons: Geometries) -> Geometries:
    return np.asarray(shapely.get_point(shapely.get_exterior_ring(polygons), 0))
