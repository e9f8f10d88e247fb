"""Vector files: reading whatever users have, and writing polygons."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS, Transformer
from rasterio.features import geometry_mask, shapes
from rasterio.transform import Affine

from nds_plugin.engine.geo.arrays import Integers, Mask
from nds_plugin.engine.geo.grid import Grid, utm_epsg
from nds_plugin.jobs.errors import NdsError
from nds_plugin.records.files import GEOPACKAGE_VERSION

Geometries = NDArray[np.object_]
_COLLECTION = shapely.GeometryType.GEOMETRYCOLLECTION


@dataclass(frozen=True)
class Features:
    geometries: Geometries
    crs: CRS
    columns: dict[str, NDArray[Any]]

    def to_crs(self, target: int | CRS) -> "Features":
        return Features(reproject(self.geometries, self.crs, target), CRS(target), self.columns)

    def to_utm(self) -> "Features":
        longitude, latitude = shapely.get_coordinates(self.to_crs(4326).geometries)[0]
        return self.to_crs(utm_epsg(longitude, latitude))

    def areas(self) -> "Features":
        shapes = self.geometries.copy()
        doubtful = (
            (shapely.get_dimensions(shapes) != 2)
            | (shapely.get_type_id(shapes) == _COLLECTION)
            | ~shapely.is_valid(shapes)
        )
        shapes[doubtful] = [polygonal(shape) for shape in shapes[doubtful]]
        return Features(shapes, self.crs, self.columns).take(~shapely.is_empty(shapes))

    def labelled(self, labels: dict[str, str]) -> "Features":
        texts = {name: np.full(len(self.geometries), text, object) for name, text in labels.items()}
        return Features(self.geometries, self.crs, self.columns | texts)

    def take(self, rows: Integers | Mask) -> "Features":
        return Features(self.geometries[rows], self.crs, {name: values[rows] for name, values in self.columns.items()})


def reproject(geometries: Geometries, source: int | CRS, target: int | CRS) -> Geometries:
    project = Transformer.from_crs(source, target, always_xy=True).transform
    return np.asarray(shapely.transform(geometries, project, interleaved=False))


def read_features(path: Path, kind: str = "") -> Features:
    """Features with their columns, whose names are put in lower case. `kind` picks among a file's layers."""
    if not path.exists():
        raise NdsError(f"{path} does not exist: check the path.")
    try:
        meta, _, wkb, values = pyogrio.raw.read(_as_given(path), layer=_only_layer(path, kind), force_2d=True)
    except (DataSourceError, DataLayerError) as error:
        raise NdsError(f"{path.name} cannot be read as a vector file: unzip it, or save it as a GeoPackage.") from error
    if not meta["crs"] or CRS(meta["crs"]).is_engineering:
        raise NdsError(f"{path.name} has no coordinate system: restore its .prj file, or export it again with one.")
    geometries = shapely.from_wkb(wkb, on_invalid="fix")
    columns = {name.lower(): column for name, column in zip(meta["fields"], values, strict=True)}
    features = Features(geometries, CRS(meta["crs"]), columns).take(shapely.get_num_coordinates(geometries) > 0)
    if not (np.abs(shapely.get_coordinates(features.to_crs(4326).geometries)) <= (360, 84)).all():
        raise NdsError(f"{path.name} lies nowhere on Earth in its coordinate system: set the right CRS.")
    return features


def read_polygons(path: Path) -> Features:
    """The file's areas, repaired; at least one."""
    features = read_features(path, "Polygon").areas()
    if not len(features.geometries):
        raise NdsError(f"{path.name} holds no polygons: choose a file of areas, not of points or lines.")
    return features


def write_polygons(features: Features, path: Path, **options: Any) -> None:
    """The format follows the file's ending."""
    if path.suffix == ".gpkg":
        options["layer_metadata"] = {"NDS_FORMAT_VERSION": str(GEOPACKAGE_VERSION), **options.get("layer_metadata", {})}
        options["dataset_options"] = {"VERSION": "1.3"}  # older QGIS warns about 1.4
    wkb, columns = shapely.to_wkb(features.geometries), features.columns
    pyogrio.raw.write(
        _as_given(path),
        wkb,
        list(columns.values()),
        list(columns),
        geometry_type="MultiPolygon",
        promote_to_multi=True,
        crs=features.crs.to_wkt(),
        **options,
    )


def polygonal(shape: shapely.Geometry | None) -> shapely.Geometry:
    """The areas of `shape`, repaired, without any stray lines and points."""
    if isinstance(shape, shapely.Polygon | shapely.MultiPolygon) and shape.is_valid:
        return shape
    return shapely.union_all(polygons_of(shapely.make_valid(shape, method="structure") if shape else None))


def polygons_of(shape: shapely.Geometry | Geometries | None) -> Geometries:
    parts = shapely.get_parts(shapely.get_parts(shape))
    return np.asarray(parts[shapely.area(parts) > 0])


def intersecting(first: Geometries, second: Geometries) -> tuple[Integers, Integers]:
    """Index pairs of areas that meet. Healthy ground can have thousands of holes, which GEOS would visit for each pair.

    So the plainer one's edge is tested against the more detailed one. If they do not meet, only one that lies wholly in
    the plainer is left.
    """
    (first, first_rows), (second, second_rows) = (
        shapely.get_parts(side, return_index=True) for side in (first, second)
    )
    ones, others = shapely.STRtree(second).query(first)
    swap = shapely.get_num_coordinates(first)[ones] < shapely.get_num_coordinates(second)[others]
    detailed, plain = np.where(swap, second[others], first[ones]), np.where(swap, first[ones], second[others])
    corners = np.where(swap, _corners(second)[others], _corners(first)[ones])
    shapely.prepare(detailed)
    hits = shapely.intersects(detailed, shapely.boundary(plain)) | shapely.intersects(plain, corners)
    return first_rows[ones[hits]], second_rows[others[hits]]


def _corners(polygons: Geometries) -> Geometries:
    return np.asarray(shapely.get_point(shapely.get_exterior_ring(polygons), 0))


def rasterize_mask(
    geometries: Geometries | list[shapely.Geometry], shape: tuple[int, ...], transform: Affine, touched: bool = False
) -> Mask:
    """The pixels whose centres lie in any of `geometries` or, with `touched`, that they reach at all."""
    if not len(geometries):
        return np.zeros(shape, bool)
    return np.asarray(geometry_mask(for_rasterio(geometries), shape, transform, all_touched=touched, invert=True))


def for_rasterio(geometries: Geometries | list[shapely.Geometry]) -> list[dict[str, Any]]:
    """Far faster than its own conversion."""
    return list(map(json.loads, shapely.to_geojson(geometries)))


def rasterize_on(grid: Grid, geometries: Geometries | list[shapely.Geometry]) -> Mask:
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


def _only_layer(path: Path, kind: str) -> str:
    layers = {name: geometry for name, geometry in pyogrio.list_layers(_as_given(path)) if geometry}
    names = [name for name, geometry in layers.items() if kind in geometry] or list(layers)
    if len(names) > 1:
        raise NdsError(f"{path.name} holds several layers ({', '.join(names)}): save the one to use as its own file.")
    if not names:
        raise NdsError(f"{path.name} is a table with no shapes: choose a vector file.")
    return str(names[0])


def _as_given(path: Path) -> str:
    """Except on Windows, pyogrio takes these marks for parts of an address, and would open some other file."""
    text = str(path.absolute())
    if not path.absolute().drive and ("!" in text or ";" in path.name):
        raise NdsError(f"{path} has '!' or ';' in its path, which cannot be used for polygon files: rename it.")
    return text
