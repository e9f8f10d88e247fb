"""The ground that a scout's point speaks for: its patch or, in a large one, the part that lies near."""

import numpy as np
import shapely

from nds_plugin.engine.geo.arrays import Integers, Mask
from nds_plugin.engine.geo.vectors import Geometries, polygonal, polygons_of

POINT_RADIUS_M = 5  # about a phone's error
REACH_M = 100  # up to 3 ha, which one stop and its tissue sample can stand for
SCRAP_REACH_M = 150
NO_PATCH = -1


def patches_at(points: Geometries, patches: Geometries) -> Integers:
    """The row of the patch at each point, or `NO_PATCH`. Of several that are as near, it is the first."""
    if not len(patches):
        return np.full(len(points), NO_PATCH)
    distances = shapely.distance(points[:, None], patches)
    return np.asarray(np.where(distances.min(axis=1) <= POINT_RADIUS_M, distances.argmin(axis=1), NO_PATCH))


def beyond_reach(patch: shapely.Geometry, point: shapely.Point) -> shapely.Geometry:
    """What `point` leaves open of `patch`. A scrap that lies only just out of reach goes with the rest."""
    pieces = polygons_of(patch - point.buffer(REACH_M))
    return shapely.union_all(pieces[~shapely.within(pieces, point.buffer(SCRAP_REACH_M))])


def is_large(patch: shapely.Geometry, points: Geometries) -> bool:
    """Whether any of `points` leaves some of `patch` open."""
    return any(not beyond_reach(patch, point).is_empty for point in points)


def grounds_in(patch: shapely.Geometry, points: Geometries, is_whole: Mask, earlier: Geometries) -> Geometries:
    """The ground of each point in `patch`, less the `earlier` marks on other parts of it.

    A point that `is_whole` stands for a verdict on the patch itself, however large that is.
    """
    earlier = earlier[shapely.intersects(patch, earlier)]
    anchors = shapely.get_point(shapely.shortest_line(points, patch), 1)
    grounds = np.full(len(points), patch)
    if is_large(patch, points):
        anchors[is_whole] = _largest_share(patch, earlier).point_on_surface()
        grounds[~is_whole] = [patch - beyond_reach(patch, point) for point in points[~is_whole]]
        grounds = grounds if is_whole.all() else _to_nearest(grounds, points)
    others = (shapely.union_all(earlier[~shapely.dwithin(earlier, anchor, 0.05)]) for anchor in anchors)
    return np.array([polygonal(ground - other) for ground, other in zip(grounds, others, strict=True)], object)


def _largest_share(patch: shapely.Geometry, earlier: Geometries) -> shapely.Geometry:
    """Its unmarked ground, or its main mark. A verdict on the patch does not undo what scouts found at spots in it."""
    shares = np.append(shapely.intersection(earlier, patch), patch - shapely.union_all(earlier))
    return shares[shapely.area(shares).argmax()]


def _to_nearest(grounds: Geometries, points: Geometries) -> Geometries:
    """Ground that several points reach goes to the nearest."""
    places, rows = np.unique(shapely.get_coordinates(points), axis=0, return_inverse=True)
    if len(places) == 1:
        return grounds
    extent = shapely.box(*shapely.total_bounds(grounds))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(places), extend_to=extent, ordered=True))
    nearest = shapely.intersection(grounds, cells[rows])
    return np.asarray(shapely.union(nearest, shapely.difference(grounds, shapely.union_all(nearest))))
