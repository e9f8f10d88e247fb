"""The parts of a field, each of which is judged against itself."""

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
import shapely
from rasterio.features import rasterize, sieve

from nds_plugin.engine.geo.arrays import Mask
from nds_plugin.engine.geo.vectors import polygonal, polygonize, polygons_of
from nds_plugin.engine.imagery.resample import Resampled

SMALLEST_FIELD_HA = 0.5
SPECK_PX = 16


def split_into_parts(features: Iterable[shapely.Geometry]) -> list[shapely.Geometry]:
    """Parts that do not overlap. Smaller features win, so a variety block drawn over its field is kept."""
    ordered = sorted(map(polygonal, features), key=shapely.area)
    index = shapely.STRtree(ordered)
    parts = []
    for number, feature in enumerate(ordered):
        smaller = [ordered[other] for other in index.query(feature) if other < number]
        parts += _pieces(feature - shapely.union_all(smaller))
    return parts


def mostly_flown(parts: list[shapely.Geometry], latest: Resampled) -> list[shapely.Geometry]:
    """Without the neighbours that the flight only clips, which would otherwise get the base rate."""
    pixels = np.zeros(len(parts) + 1)
    for strip in latest.grid.strips(256):
        numbers = rasterize(zip(parts, count(1)), strip.shape, transform=strip.transform, dtype="int32")
        pixels += np.bincount(numbers[latest.read(strip)[1]], minlength=len(pixels))
    shown_m2 = pixels[1:] * latest.grid.pixel_m**2
    return [part for part, shown in zip(parts, shown_m2, strict=True) if shown >= min(part.area / 2, shown_m2.max())]


def flown_outline(flights: Sequence[Resampled]) -> shapely.Geometry:
    """What the latest flight shows, and its gaps where an earlier flight shows that they are field."""
    grid = flights[-1].grid
    *earlier, latest = (np.concatenate([flight.read(strip)[1] for strip in grid.strips(256)]) for flight in flights)

    def outline(valid: Mask) -> shapely.Geometry:
        return shapely.multipolygons(
            polygonize(sieve(np.pad(valid, 4).view(np.uint8), SPECK_PX), grid.grown(4).transform)[0]
        )

    filled = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(polygons_of(outline(latest)))))
    return polygonal(filled & outline(np.any([*earlier, latest], axis=0)))


def _pieces(feature: shapely.Geometry) -> list[shapely.Geometry]:
    """A feature's separate polygons; those too small to judge alone go with the nearest that is not."""
    polygons = polygons_of(feature)
    large = polygons[shapely.area(polygons) >= SMALLEST_FIELD_HA * 10_000]
    if not len(large):
        return [shapely.multipolygons(polygons)] if len(polygons) else []
    nearest = shapely.STRtree(large).nearest(shapely.point_on_surface(polygons))
    return [shapely.multipolygons(polygons[nearest == number]) for number in range(len(large))]
