"""Shapes with their coordinate system and their columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS, Transformer

from nds_plugin.engine.geo.arrays import Integers, Mask
from nds_plugin.engine.geo.grid import utm_epsg
from nds_plugin.engine.geo.shapes import Geometries, polygonal, polygons_of

type Row = dict[str, str | float | None]


@dataclass(frozen=True)
class Features:
    """A table with one geometry a row."""

    geometries: Geometries
    crs: CRS
    columns: dict[str, NDArray[Any]]

    @classmethod
    def from_rows(cls, rows: Sequence[tuple[shapely.Geometry | None, Row]]) -> Features:
        """From shapes in WGS84, each with its values. A value that a row lacks is None, or NaN among numbers."""
        columns = {}
        for name in dict.fromkeys(name for _, row in rows for name in row):
            values = [row.get(name) for _, row in rows]
            is_numeric = {type(value) for value in values if value is not None} == {float}
            columns[name] = np.array(values, float if is_numeric else object)
        return cls(np.array([shape for shape, _ in rows], object), CRS(4326), columns)

    def to_crs(self, target: int | CRS) -> Features:
        """The same features in another coordinate system."""
        return Features(reproject(self.geometries, self.crs, target), CRS.from_user_input(target), self.columns)

    def to_wgs84(self) -> Features:
        """The areas in degrees, repaired. Those that cross longitude 180° are cut there, as RFC 7946 asks."""
        moved = self.to_crs(4326)
        shapes = moved.geometries.copy()
        west, _, east, _ = shapely.bounds(shapes).T
        for row in np.flatnonzero(east - west > 180):
            shapes[row] = _cut_at_antimeridian(shapes[row])
        return Features(shapes, moved.crs, self.columns).areas()

    def to_utm(self) -> Features:
        """The same features in the UTM zone of their first point."""
        longitude, latitude = shapely.get_coordinates(reproject(self.geometries[:1], self.crs, 4326))[0]
        return self.to_crs(utm_epsg(longitude, latitude))

    def areas(self) -> Features:
        """Only the features that enclose ground, repaired."""
        shapes = self.geometries.copy()
        is_area = shapely.get_dimensions(shapes) == 2
        is_collection = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
        doubtful = ~is_area | is_collection | ~shapely.is_valid(shapes)
        shapes[doubtful] = [polygonal(shape) for shape in shapes[doubtful]]
        return Features(shapes, self.crs, self.columns).take(~shapely.is_empty(shapes))

    def labelled(self, labels: dict[str, str]) -> Features:
        """With a further column for each of `labels`, which has the same text in every row."""
        texts = {name: np.full(len(self.geometries), text, object) for name, text in labels.items()}
        return Features(self.geometries, self.crs, self.columns | texts)

    def copy(self) -> Features:
        """With arrays of its own, which can be changed."""
        return self.take(np.arange(len(self.geometries)))

    def take(self, rows: Integers | Mask) -> Features:
        """Only these rows."""
        return Features(self.geometries[rows], self.crs, {name: values[rows] for name, values in self.columns.items()})


def reproject(geometries: Geometries, source: int | CRS, target: int | CRS) -> Geometries:
    """Moves every vertex from one coordinate system to another."""
    if not len(geometries) or CRS.from_user_input(source).equals(target, ignore_axis_order=True):
        return geometries.copy()
    project = Transformer.from_crs(source, target, always_xy=True).transform
    return np.asarray(shapely.transform(geometries, project, interleaved=False))


def _cut_at_antimeridian(shape: shapely.Geometry) -> shapely.Geometry:
    joined = polygonal(shapely.transform(shape, lambda x, y: (x % 360, y), interleaved=False))
    eastern, western = shapely.intersection(joined, shapely.box([0, 180], -90, [180, 360], 90))
    return shapely.multipolygons([*polygons_of(eastern), *polygons_of(shapely.affinity.translate(western, -360))])
