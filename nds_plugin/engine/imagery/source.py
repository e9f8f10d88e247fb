"""A flight's files, opened and checked."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import shapely
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.transform import Affine

from nds_plugin.engine.geo.archives import files_in, read_bytes
from nds_plugin.engine.geo.grid import degrees_apart, utm_epsg
from nds_plugin.engine.geo.markup import decoded
from nds_plugin.engine.imagery.band_names import RGB, Band, bands_in_names
from nds_plugin.engine.imagery.bands import find_alpha, find_infrared, find_rgb
from nds_plugin.engine.imagery.clouds import find_cloud_mask
from nds_plugin.engine.imagery.deliveries import rasters_of
from nds_plugin.engine.imagery.files import opened
from nds_plugin.engine.imagery.raster import Source
from nds_plugin.engine.imagery.sentinel import without_sentinel_offset
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight

__all__ = ["Source", "open_flight", "opened"]

MAX_SIDE_PX = 500_000
COARSEST_PIXEL_M = 12
LONGEST_PIXEL_M = 25  # warping 10 m pixels to degrees stretches them, the more so towards the poles
NEARBY_DEGREES = 10  # a farther place has no position in the same UTM zone
MOST_TILE_OVERLAP = 0.5
WEB_MERCATOR_EDGE_M = math.pi * 6_378_137


def open_flight(flight: Flight, with_infrared: bool = False) -> list[Source]:
    """The sources of red, green and blue: one for all three, one for each, or one for each tile. Then any infrared."""
    paths = rasters_of(flight)
    if len(paths) == 1:
        sources = [_open_source(flight, paths[0], flight.name)]
    elif _are_band_files(paths):
        ordered = zip(_in_rgb_order(paths), RGB, strict=True)
        sources = [_open_source(flight, path, path.name, band) for path, band in ordered]
    else:
        sources = [_open_source(flight, path, path.name) for path in paths]
        _require_tiles(sources, flight.name)
    sources = without_sentinel_offset(sources, flight.name)
    if with_infrared:
        sources += [_infrared_of(source) for source in sources if Band.RED in source.band_names]
    return sources


def _infrared_of(source: Source) -> Source:
    with opened(source.path, source.name) as dataset:
        return replace(source, bands=(find_infrared(dataset, source.name),), band_names=(Band.NEAR_INFRARED,))


def _are_band_files(paths: list[Path]) -> bool:
    """Three files may also be three tiles."""
    if len(paths) != 3:
        return False
    with opened(paths[0], paths[0].name) as dataset:
        return dataset.count < 3 or {*_bands_named(paths)} == {*RGB}


def _bands_named(paths: list[Path]) -> list[Band | None]:
    return bands_in_names([path.stem for path in paths], are_numbered=False)


def _in_rgb_order(paths: list[Path]) -> list[Path]:
    bands = _bands_named(paths)
    if {*bands} == {*RGB}:
        return [paths[bands.index(band)] for band in RGB]
    for path, band, expected in zip(paths, bands, RGB, strict=True):
        if len({*bands}) > 1 and band not in (None, expected):
            raise NdsError(f"{path.name} is named as {band}, not {expected}: give the red, green and blue files.")
    return paths


def _require_tiles(sources: list[Source], name: str) -> None:
    """A folder may as well hold several flights, or one mosaic in several forms."""
    centre = sources[0].centre
    if any(degrees_apart(source.centre, centre) > NEARBY_DEGREES for source in sources):
        raise NdsError(f"The files of {name} lie far apart, so they are not its tiles: give the files of one flight.")
    boxes = np.array([shapely.box(*source.bounds(utm_epsg(*centre))) for source in sources])
    for first, second in shapely.STRtree(boxes).query(boxes).T:
        larger_m2 = max(boxes[first].area, boxes[second].area)
        if first < second and (boxes[first] & boxes[second]).area > MOST_TILE_OVERLAP * larger_m2:
            raise NdsError(
                f"{sources[first].name} and {sources[second].name} show the same ground, so they are not tiles"
                " of one flight: give each flight by itself."
            )


def _open_source(flight: Flight, path: Path, name: str, only_band: Band | None = None) -> Source:
    with opened(path, name) as dataset:
        if max(dataset.shape) > MAX_SIDE_PX:
            raise NdsError(f"{name} is over {MAX_SIDE_PX:,} pixels on a side: clip it to the field.")
        if dataset.transform.is_identity or dataset.transform.is_degenerate:
            raise NdsError(f"{name} has no position on the map: use the georeferenced mosaic, with its world file.")
        crs = _find_crs(flight, path, dataset, name)
        alpha = find_alpha(dataset)
        bands = (1,) if only_band else flight.bands or find_rgb(dataset, alpha, name)
        if not set(bands) <= set(dataset.indexes):
            raise NdsError(f"{name} has only {dataset.count} bands: choose red, green and blue among them.")
        declared = {dataset.nodatavals[band - 1] for band in bands} - {None}
        source = Source(
            name=name,
            path=path,
            bands=bands,
            band_names=(only_band,) if only_band else RGB,
            alpha=None if alpha in bands else alpha,
            nodata=(*flight.nodata, *((value, value) for value in declared)),
            crs=crs,
            transform=dataset.transform,
            shape=dataset.shape,
            cloud_mask=find_cloud_mask(path, dataset),
        )
    _require_usable_position(source)
    return _recentred(source)


def _recentred(source: Source) -> Source:
    """A file that runs past the antimeridian is placed from there, as GDAL would warp only the half of it before."""
    rows, columns = source.shape
    eastings = [(source.transform @ corner)[0] for corner in product((0, columns), (0, rows))]
    farthest = max(eastings, key=abs)
    if source.crs.is_geographic and abs(farthest) > 180:
        half_turn = 180.0
        crs = CRS.from_dict(source.crs.to_dict() | {"pm": 180})
    elif abs(farthest) > WEB_MERCATOR_EDGE_M and source.crs.to_epsg() == 3857:
        half_turn = WEB_MERCATOR_EDGE_M
        crs = CRS.from_dict(source.crs.to_dict() | {"lon_0": 180})
    else:
        return source
    return replace(
        source, crs=crs, transform=Affine.translation(-math.copysign(half_turn, farthest), 0) @ source.transform
    )


def _find_crs(flight: Flight, path: Path, dataset: DatasetReader, name: str) -> CRS:
    crs = _parse_crs(flight.crs) if flight.crs else dataset.crs or _crs_beside(path)
    if not crs or not (crs.is_projected or crs.is_geographic):
        raise NdsError(f"{name} has no coordinate system: set its CRS in QGIS, or give it with --crs.")
    return crs


def _parse_crs(text: str) -> CRS:
    try:
        return CRS.from_user_input(text)
    except ValueError:
        raise NdsError(f"'{text[:40]}' is not a coordinate system: write it like EPSG:32616.") from None


def _crs_beside(path: Path) -> CRS | None:
    """GDAL reads a picture's world file, but not its .prj."""
    names = (f"{path.stem}.prj".lower(), f"{path.name}.prj".lower())
    for file in files_in(path.parent):
        if file.name.lower() in names:
            with suppress(ValueError):
                return CRS.from_wkt(decoded(read_bytes(file)).strip())
    return None


def _require_usable_position(source: Source) -> None:
    shorter_m = longer_m = np.nan
    with suppress(CPLE_BaseError):
        longitude, latitude = source.centre
        if abs(longitude) <= 360 and abs(latitude) <= 84:
            shorter_m, longer_m = source.pixel_sides_m
    if not 0 < longer_m < np.inf:
        raise NdsError(f"{source.name} lies nowhere on Earth in its coordinate system: set the right CRS.")
    if shorter_m > COARSEST_PIXEL_M or longer_m > LONGEST_PIXEL_M:
        raise NdsError(
            "{name} has {size:length} pixels, too coarse to show stress: use {usable:length} or finer.",
            name=source.name,
            size=round(longer_m),
            usable=10,
        )
