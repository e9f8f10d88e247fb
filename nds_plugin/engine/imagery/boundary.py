"""The parts of a field, each of which is judged against itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import shapely
from rasterio.features import rasterize, sieve

from nds_plugin.engine.geo.arrays import Mask
from nds_plugin.engine.geo.vectors import Features, Geometries, polygonal, polygonize, polygons_of, without_holes
from nds_plugin.engine.imagery.plots import SMALLEST_FIELD_HA, SMALLEST_FIELD_M2, Outline, is_narrow, with_plots_joined
from nds_plugin.engine.imagery.resample import Resampled
from nds_plugin.engine.imagery.variety_names import CROP_COLUMNS

__all__ = [
    "SMALLEST_FIELD_HA",
    "Boundary",
    "Outline",
    "find_obstacles",
    "flown_outlines",
    "mostly_flown",
    "split_into_parts",
]

SPECK_PX = 16
_CROP_COLUMNS = re.compile("|".join(names.pattern for names in CROP_COLUMNS))
_NAME_COLUMNS = re.compile(r"name|label|folder|(.*_)?(type|kind|class|category)")
_OBSTACLE = re.compile(r"\b(obstacles?|exclusions?|excluded?|no (spray|spread|go)|keep ?out|hindernis(se)?)\b")
_LANDMARK = re.compile(
    r"(pond|lake|dam|slough|wetland|water(way)?|ditch|wood(lot|land)?|tree|copse|(farm)?yard|farmstead|building|house"
    r"|pylon|rock|hole)s?"
)


@dataclass(frozen=True)
class Boundary:
    """Parts that do not overlap, and the obstacles that were cut out of them."""

    outlines: list[Outline] = field(default_factory=list)
    obstacles: list[shapely.Geometry] = field(default_factory=list)


def split_into_parts(features: Features) -> Boundary:
    """Divides a layer, in metres, into parts. Smaller features win, so a variety block drawn over its field is kept."""
    features = features.areas()
    features = features.take(np.argsort(shapely.area(features.geometries), kind="stable"))
    shapes = features.geometries
    crops = [" ".join(texts) for texts in _texts(features, _CROP_COLUMNS)]
    is_unexplained = _unexplained(features)
    is_obstacle = find_obstacles(features)
    index = shapely.STRtree(shapes)
    pieces = []
    for number in np.flatnonzero(~is_obstacle):
        winners = [other for other in index.query(shapes[number]) if other < number or is_obstacle[other]]
        for piece in pieces_of(shapes[number] - shapely.union_all(shapes[winners])):
            pieces.append(Outline(piece, bool(is_unexplained[number]), variety=crops[number]))
    return Boundary(with_plots_joined(pieces), list(shapes[is_obstacle]))


def find_obstacles(features: Features) -> Mask:
    """Which polygons of a layer are obstacles, going by their names."""
    names = _texts(features, _NAME_COLUMNS)
    is_obstacle = np.array(list(map(_names_obstacle, names, _unexplained(features), strict=True)), bool)
    return np.asarray(is_obstacle & ~is_obstacle.all())


def pieces_of(shape: shapely.Geometry) -> list[shapely.Geometry]:
    """The separate polygons of `shape`; those too small to judge alone go with the nearest that is not."""
    polygons = polygons_of(shape)
    large = polygons[shapely.area(polygons) >= SMALLEST_FIELD_M2]
    if not len(large):
        return [shapely.multipolygons(polygons)] if len(polygons) else []
    nearest = shapely.STRtree(large).nearest(shapely.point_on_surface(polygons))
    return [shapely.multipolygons(polygons[nearest == number]) for number in range(len(large))]


def mostly_flown(outlines: list[Outline], latest: Resampled) -> list[Outline]:
    """The parts without the neighbours that the flight only clips, which would otherwise get the base rate."""
    shapes = [outline.shape for outline in outlines]
    pixels = np.zeros(len(shapes) + 1)
    for strip in latest.grid.strips(256):
        numbers = rasterize(zip(shapes, count(1)), strip.shape, transform=strip.transform, dtype="int32")
        _, valid = latest.read(strip, with_cloud=True)
        pixels += np.bincount(numbers[valid], minlength=len(pixels))
    shown_m2 = pixels[1:] * latest.grid.pixel_m**2
    is_kept = shown_m2 >= np.minimum(shapely.area(shapes) / 2, shown_m2.max())
    return [outlines[number] for number in np.flatnonzero(is_kept)]


def flown_outlines(flights: Sequence[Resampled]) -> list[Outline]:
    """What the latest flight shows, and its gaps where an earlier flight shows that they are field."""
    grid = flights[-1].grid

    def valid_mask(flight: Resampled) -> Mask:
        return np.concatenate([flight.read(strip, with_cloud=True)[1] for strip in grid.strips(256)])

    def outline(valid: Mask) -> shapely.Geometry:
        polygons, _ = polygonize(sieve(np.pad(valid, 4).view(np.uint8), SPECK_PX), grid.grown(4).transform)
        return shapely.multipolygons(polygons)

    masks = [valid_mask(flight) for flight in flights]
    flown = without_holes(outline(masks[-1])) & outline(np.any(masks, axis=0))
    return [Outline(piece) for piece in pieces_of(polygonal(flown))]


def _texts(features: Features, names: re.Pattern[str]) -> list[list[str]]:
    """For each feature, what it has in the columns with such names."""
    columns = [cells for name, cells in features.columns.items() if names.fullmatch(name)]
    rows = [[str(cells[row]).strip().lower() for cells in columns] for row in range(len(features.geometries))]
    return [[text for text in row if text not in ("", "none", "nan")] for row in rows]


def _names_obstacle(names: list[str], is_inner: bool) -> bool:
    """A field may well be called 'Pond' or 'North, pond excluded', so those count only inside another polygon."""
    phrases = [" ".join(re.findall("[a-z]+", name)) for name in names]
    if is_inner:
        return any(_OBSTACLE.search(phrase) or _LANDMARK.fullmatch(phrase) for phrase in phrases)
    return any(map(_OBSTACLE.match, phrases))


def _unexplained(features: Features) -> Mask:
    """Those that lie in another, and name no crop."""
    names_crop = np.array(list(map(bool, _texts(features, _CROP_COLUMNS))), bool)
    return np.asarray(_lie_in_another(features.geometries) & ~names_crop)


def _lie_in_another(shapes: Geometries) -> Mask:
    """Whether most of each shape lies within the outer ring of one at least twice its size."""
    filled = np.array([without_holes(shape) for shape in shapes], object)
    is_ring = is_narrow(shapes) & (shapely.area(filled) > 2 * shapely.area(shapes))  # a headland pass
    inner, outer = shapely.STRtree(filled).query(shapes, "intersects")
    is_smaller = (2 * shapely.area(filled[inner]) <= shapely.area(filled[outer])) & ~is_ring[outer]
    inner = inner[is_smaller]
    shared_m2 = shapely.area(shapely.intersection(shapes[inner], filled[outer[is_smaller]]))
    return np.isin(np.arange(len(shapes)), inner[shared_m2 > shapely.area(shapes[inner]) / 2])
