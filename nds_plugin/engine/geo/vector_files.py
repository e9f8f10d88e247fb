"""Reading whatever vector files users have, and writing polygons."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from nds_plugin.engine.geo.archives import files_in, gdal_address, is_container
from nds_plugin.engine.geo.features import Features
from nds_plugin.engine.geo.kml import read_kml
from nds_plugin.engine.geo.markup import read_xml
from nds_plugin.engine.geo.shapes import Geometries
from nds_plugin.engine.geo.task_data import read_task_data
from nds_plugin.jobs.errors import NdsError
from nds_plugin.records.files import GEOPACKAGE_VERSION

_PACKED_FORMATS = (".shp", ".gpkg", ".geojson", ".tab", ".fgb")
_ZIP_DEPTH = 8
_FOLDER_DEPTH = 2  # a stick holds TASKDATA/TASKDATA.XML
_REMEMBERED_BYTES = 1_000_000
_WARNINGS_LOCK = Lock()


def read_features(path: Path, kind: str = "") -> Features:
    """Features with their columns, whose names are put in lower case.

    `path` is a file, or a zip or folder that holds one. `kind`, such as "Polygon", picks among several layers.
    """
    if not path.exists():
        raise NdsError(f"{path} does not exist: check the path.")
    contents = _small_geopackage(path)
    return _remembered(path, kind, contents).copy() if contents else _read_on_earth(path, kind)


def read_polygons(path: Path, *, split_overlaps: bool = False) -> Features:
    """The file's areas, repaired; at least one.

    With `split_overlaps`, a feature whose polygons overlap gives a row for each, where repair would merge them.
    """
    features = read_features(path, "Polygon")
    areas = (_split_overlaps(features) if split_overlaps else features).areas()
    if not len(areas.geometries):
        raise NdsError(f"{path.name} holds no polygons: choose a file of areas, not of points or lines.")
    return areas


def read_lines(path: Path) -> Features:
    """The file's lines, if any, such as the AB lines that a terminal stores with its boundaries."""
    features = read_features(path, "LineString")
    return features.take(shapely.get_dimensions(features.geometries) == 1)


def read_log(path: Path, wanted: Callable[[str], bool]) -> list[Features]:
    """Every layer of a machine's log, with only the columns whose names are `wanted`, and its positions unchecked.

    Displays often leave out the .prj file. A layer without one is in WGS84 if its numbers can be degrees.
    """
    if not path.exists():
        raise NdsError(f"{path} does not exist: check the path.")
    if path.suffix.lower() in (".kml", ".kmz"):
        return [read_features(path, "Polygon")]
    logs = []
    with _reading(path):
        for file, layer in _layers(path, _vector_files_in(path) if is_container(path) else [path]):
            columns = list(filter(wanted, pyogrio.read_info(vector_address(file), layer, "ISO-8859-1")["fields"]))
            logs.append(_read_layer(file, layer, path.name, columns=columns, may_lack_crs=True))
    return logs


def write_polygons(features: Features, path: Path, **options: Any) -> None:
    """Writes a layer in the format that the file's ending names. `options` go to pyogrio."""
    if path.suffix == ".gpkg":
        options["layer_metadata"] = {"NDS_FORMAT_VERSION": str(GEOPACKAGE_VERSION), **options.get("layer_metadata", {})}
        options["dataset_options"] = {"VERSION": "1.3"}  # older QGIS warns about 1.4
    if path.suffix == ".geojson":  # or a name such as [1,2] is written as an array
        options["layer_options"] = {"AUTODETECT_JSON_STRINGS": "NO", **options.get("layer_options", {})}
    pyogrio.raw.write(
        vector_address(path),
        shapely.to_wkb(features.geometries),
        list(features.columns.values()),
        list(features.columns),
        geometry_type="MultiPolygon",
        promote_to_multi=True,
        crs=features.crs.to_wkt(),
        **options,
    )


def vector_address(path: Path) -> str:
    """The name under which pyogrio opens `path`, and not some other file."""
    if path.is_file() and is_container(path):
        return f"/vsizip/{{{path.absolute()}}}"
    address = gdal_address(path)
    is_taken_whole = re.match("/vsi|[A-Za-z]:", address)  # any other address is parsed as a URL
    if not is_taken_whole and ("!" in address or ";" in path.name):
        raise NdsError(f"{path} has '!' or ';' in its path, which cannot be used for polygon files: rename it.")
    return address


def edit_log_of(geopackage: Path) -> Path:
    """Where saved changes lie for as long as QGIS is editing the file, which itself stays as it was."""
    return geopackage.with_name(f"{geopackage.name}-wal")


def packed_files(container: Path, suffixes: tuple[str, ...] = _PACKED_FORMATS) -> list[Path]:
    """The files in a zip or folder that have one of these endings; by default, those of layers."""
    files = files_in(container, _FOLDER_DEPTH if container.is_dir() else _ZIP_DEPTH)
    return [file for file in files if file.suffix.lower() in suffixes]


def _small_geopackage(path: Path) -> bytes | None:
    """Its bytes, if they are all that it holds."""
    with suppress(OSError):  # reading its features will say what is wrong
        if path.suffix == ".gpkg" and path.stat().st_size <= _REMEMBERED_BYTES and not edit_log_of(path).exists():
            return path.read_bytes()
    return None


@lru_cache(maxsize=32)  # each click reads the same dozen, and opening one takes longer than reading its features
def _remembered(path: Path, kind: str, contents: bytes) -> Features:
    return _read_on_earth(path, kind)


def _read_on_earth(path: Path, kind: str) -> Features:
    features = _read_any(path, kind)
    features = features.take(shapely.get_num_coordinates(features.geometries) > 0)
    if not (np.abs(shapely.get_coordinates(features.to_crs(4326).geometries)) <= (360, 84)).all():
        raise NdsError(f"{path.name} lies nowhere on Earth in its coordinate system: set the right CRS.")
    if features.crs.is_geographic:
        return Features(_joined_at_antimeridian(features.geometries), features.crs, features.columns)
    return features


def _read_any(path: Path, kind: str) -> Features:
    files = _vector_files_in(path) if is_container(path) else [path]
    match files:
        case [file] if file.suffix.lower() == ".kml":
            return read_kml(file)
        case [file] if file.suffix.lower() == ".xml" and read_xml(file).tag in ("ISO11783_TaskData", "XFC"):
            return read_task_data(file)
    with _reading(path):
        return _read_layer(*_only_layer(path, files, kind), path.name)


def _vector_files_in(container: Path) -> list[Path]:
    """The container itself if it has none, since GDAL reads some folders as one dataset."""
    if layered := packed_files(container):
        return layered
    documents = packed_files(container, (".kml", ".xml"))
    documents = [file for file in documents if file.suffix.lower() == ".kml" or file.name.upper() == "TASKDATA.XML"]
    if len(documents) > 1:
        names = ", ".join(file.relative_to(container).as_posix() for file in documents)
        raise NdsError(f"{container.name} holds several files ({names}): unzip it if need be, and choose one.")
    return documents or [container]


def _layers(path: Path, files: list[Path]) -> dict[tuple[Path, str], str]:
    """The kind of shape in each layer that has any."""
    layers = {
        (file, name): shape for file in files for name, shape in pyogrio.list_layers(vector_address(file)) if shape
    }
    if not layers:
        raise NdsError(f"{path.name} is a table with no shapes: choose a vector file.")
    return layers


def _only_layer(path: Path, files: list[Path], kind: str) -> tuple[Path, str]:
    layers = _layers(path, files)
    chosen = [layer for layer, shape in layers.items() if kind in shape] or list(layers)
    if len(chosen) > 1:
        names = ", ".join(name for _, name in chosen)
        raise NdsError(f"{path.name} holds several layers ({names}): save the one to use as its own file.")
    return chosen[0]


def _read_layer(
    file: Path, layer: str, name: str, *, columns: list[str] | None = None, may_lack_crs: bool = False
) -> Features:
    meta, _, wkb, values = _read_in_true_encoding(file, layer, columns)
    shapes = shapely.from_wkb(wkb, on_invalid="fix")
    crs = meta["crs"]
    if not crs or CRS(crs).is_engineering:
        if not (may_lack_crs and (np.abs(shapely.get_coordinates(shapes)) <= (180, 90)).all()):
            raise NdsError(f"{name} has no coordinate system: restore its .prj file, or export it again with one.")
        crs = 4326
    cells = {column.lower(): cells for column, cells in zip(meta["fields"], values, strict=True)}
    return Features(shapes, CRS(crs), cells)


def _read_in_true_encoding(file: Path, layer: str, columns: list[str] | None) -> Any:
    """A table declares none and a shapefile often the wrong one, while valid UTF-8 is hardly ever anything else."""
    likely = ("UTF-8", None, "cp1252") if file.suffix.lower() in (".shp", ".csv", ".tsv") else (None, "cp1252")
    # A GeoPackage's stored count of rows can be too low, and pyogrio stops there. A filter has them counted afresh.
    where = "1 = 1" if file.suffix.lower() == ".gpkg" else None
    read = partial(pyogrio.raw.read, vector_address(file), layer=layer, columns=columns, where=where, force_2d=True)
    for encoding in likely:
        with suppress(UnicodeDecodeError):
            return read(encoding=encoding)
    return read(encoding="ISO-8859-1")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """ArcGIS gives shapes heights and measures, which we drop on purpose. Threads must take turns with the filters."""
    with _WARNINGS_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Measured \(M\) geometry")
        try:
            yield
        except (DataSourceError, DataLayerError) as error:
            raise NdsError(f"{path.name} cannot be read as a vector file: save it again as a GeoPackage.") from error


def _joined_at_antimeridian(geometries: Geometries) -> Geometries:
    """A shape that crosses it gets longitudes above 180, so that it does not go the long way round the Earth."""
    west, _, east, _ = shapely.bounds(geometries).T
    crossing = east - west > 180
    joined = geometries.copy()
    joined[crossing] = shapely.transform(geometries[crossing], lambda x, y: (x % 360, y), interleaved=False)
    return joined


def _split_overlaps(features: Features) -> Features:
    shapes = []
    rows = []
    for row, shape in enumerate(features.geometries):
        pieces = shapely.get_parts(shape)
        overlaps = len(pieces) > 1 and shapely.area(shapely.make_valid(shape, method="structure")) < 0.9999 * shape.area
        kept = list(pieces) if overlaps else [shape]
        shapes += kept
        rows += [row] * len(kept)
    return Features(np.array(shapes, object), features.crs, features.take(np.array(rows, int)).columns)
