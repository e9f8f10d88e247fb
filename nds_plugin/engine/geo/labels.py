"""Rasters whose pixels hold the number of a region, or 0 for none."""

import numpy as np
import shapely
from rasterio.transform import Affine
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.engine.geo.rasterizing import polygonize


def nearest_labels(labels: Integers) -> tuple[Integers, Floats]:
    """For each pixel, the number of the nearest region, and the distance to it in pixels."""
    distance, nearest = ndimage.distance_transform_edt(labels == 0, return_indices=True)
    return labels[tuple(nearest)], distance


def wide_parts(mask: Mask, width_px: int) -> Mask:
    """`mask` without whatever a square of `width_px` does not fit into."""
    size = width_px | 1
    return np.asarray(ndimage.maximum_filter(ndimage.minimum_filter(mask, size), size))


def round_parts(mask: Mask, width_px: int) -> Mask:
    """`mask` without whatever an octagon of `width_px` does not fit into, and so much the same at any heading."""
    radius = width_px // 2
    diamond = round(0.6 * radius)
    square = 2 * (radius - diamond) + 1
    if not diamond:
        return wide_parts(mask, width_px)
    cores = ndimage.binary_erosion(ndimage.minimum_filter(mask, square), iterations=diamond, border_value=1)
    return np.asarray(ndimage.maximum_filter(ndimage.binary_dilation(cores, iterations=diamond), square))


def outline_labels(labels: Integers, transform: Affine, tolerance_px: float) -> dict[int, shapely.Geometry]:
    """The shape of each region, without the staircase of its pixels. Neighbours keep one edge between them."""
    polygons, numbers = polygonize(labels, Affine.identity())
    # Neighbours must have the same corners along their edge, also where a third region meets only one of them.
    smooth = shapely.coverage_simplify(shapely.segmentize(polygons, 1), tolerance_px)
    placed = shapely.transform(smooth, lambda x, y: transform @ (x, y), interleaved=False)
    return {int(number): shapely.multipolygons(placed[numbers == number]) for number in np.unique(numbers)}
