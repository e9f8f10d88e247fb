"""A flight's files, opened and checked: where they lie, and which pixels are imagery."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.enums import Compression, MaskFlags
from rasterio.io import DatasetReader
from rasterio.transform import Affine, array_bounds
from rasterio.warp import transform, transform_bounds
from rasterio.windows import Window

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Bounds, utm_epsg
from nds_plugin.engine.imagery.bands import RGB, colour_in_name, find_alpha, find_infrared, find_rgb
from nds_plugin.engine.imagery.files import opened as opened
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight

MAX_SIDE_PX = 500_000
COARSEST_PIXEL_M = 12
LOWEST_VALUE = -999  # no reflectance is this far below zero, but -9999, -10000 and -3.4e38 mark gaps


@dataclass(frozen=True)
class Source:
    """One file of a flight, and the colour bands taken from it."""

    name: str
    path: Path
    bands: tuple[int, ...]
    alpha: int | None
    nodata: tuple[tuple[float, float], ...]
    crs: CRS
    transform: Affine
    shape: tuple[int, int]
    overview: int | None = None  # the level that `transform` and `shape` are of

    @property
    def centre(self) -> tuple[float, float]:
        """Longitude and latitude."""
        return self._place(self.shape[1] / 2, self.shape[0] / 2, 4326)

    @property
    def pixel_m(self) -> float:
        """The longer side of a pixel on the ground, whatever the units or distortion of the CRS."""
        row, column, epsg = self.shape[0] / 2, self.shape[1] / 2, utm_epsg(*self.centre)
        here, *next_door = (self._place(column + dx, row + dy, epsg) for dx, dy in ((0, 0), (1, 0), (0, 1)))
        return float(np.linalg.norm(np.subtract(next_door, here), axis=1).max())

    def bounds(self, epsg: int) -> Bounds:
        west, south, east, north = transform_bounds(self.crs, epsg, *array_bounds(*self.shape, self.transform))
        return min(west, east), min(south, north), max(west, east), max(south, north)

    def read(self, dataset: DatasetReader, window: Window) -> tuple[Floats, Mask]:
        """Stored values (bands, rows, columns), and where they are imagery."""
        stored = dataset.read([*self.bands, self.alpha] if self.alpha else self.bands, window=window)
        pixels = stored[: len(self.bands)]
        valid = stored[-1] > 0 if self.alpha else np.ones(pixels.shape[1:], bool)
        if dataset.mask_flag_enums[self.bands[0] - 1] == [MaskFlags.per_dataset]:
            valid &= dataset.read_masks(self.bands[0], window=window) > 0
        elif not self.alpha and pixels.dtype == np.uint8 and _is_lossy(dataset):
            valid &= (pixels.min(axis=0) < 225) & (pixels.max(axis=0) > 30)  # a collar, blurred by compression
        return pixels, valid & ~self._gaps(pixels)

    def _gaps(self, pixels: Floats) -> Mask:
        # No crop is exactly grey, while collars and fill values are, whether or not the file declares them.
        if len(pixels) == 3:
            gaps: Mask = (pixels[0] == pixels[1]) & (pixels[1] == pixels[2])
        else:
            gaps = np.isin(pixels[0], (0, 1, 255) if pixels.dtype.kind == "f" else (0, np.iinfo(str(pixels.dtype)).max))
        for low, high in self.nodata:
            matches = (pixels >= low) & (pixels <= high)
            # In 8 bits, healthy crop can have a red of 0.
            gaps |= matches.all(axis=0) if pixels.dtype == np.uint8 else matches.any(axis=0)
        if pixels.dtype.kind != "u":
            gaps |= ~((pixels > LOWEST_VALUE) & (pixels < 1e30)).all(axis=0)
        return gaps

    def _place(self, column: float, row: float, epsg: int) -> tuple[float, float]:
        x, y = self.transform @ (column, row)
        (east,), (north,) = transform(self.crs, epsg, [x], [y])
        return east, north


def open_flight(flight: Flight, with_infrared: bool = False) -> list[Source]:
    """The sources of red, green and blue, in that order: one for all three, or one for each. Infrared comes last."""
    if len(flight.files) == 1:
        sources = [_open_source(flight, flight.files[0], flight.name)]
    else:
        sources = [_open_source(flight, path, path.name) for path in _in_rgb_order(flight.files)]
    if with_infrared:
        with opened(sources[0].path, flight.name) as dataset:
            sources.append(replace(sources[0], bands=(find_infrared(dataset, flight.name),)))
    return sources


def _is_lossy(dataset: DatasetReader) -> bool:
    return dataset.compression in (Compression.jpeg, Compression.webp) or dataset.driver.startswith(("JP", "WEBP"))


def _in_rgb_order(files: tuple[Path, ...]) -> list[Path]:
    colours = {colour_in_name(path.stem): path for path in files}
    if colours.keys() == {*RGB}:
        return [colours[colour] for colour in RGB]
    for path, expected in zip(files, RGB, strict=True):
        if len(colours) > 1 and (colour := colour_in_name(path.stem)) not in (None, expected):
            raise NdsError(f"{path.name} is named as {colour}, not {expected}: give the red, green and blue files.")
    return list(files)


def _open_source(flight: Flight, path: Path, name: str) -> Source:
    with opened(path, name) as dataset:
        if max(dataset.shape) > MAX_SIDE_PX:
            raise NdsError(f"{name} is over {MAX_SIDE_PX:,} pixels on a side: clip it to the field.")
        crs = _parse_crs(flight.crs) if flight.crs else dataset.crs
        if dataset.transform.is_identity or dataset.transform.is_degenerate:
            raise NdsError(f"{name} has no position on the map: use the georeferenced mosaic, with its world file.")
        if not crs or not (crs.is_projected or crs.is_geographic):
            raise NdsError(f"{name} has no coordinate system: set its CRS in QGIS, or export it again with one.")
        alpha = find_alpha(dataset)
        bands = (1,) if len(flight.files) == 3 else flight.bands or find_rgb(dataset, alpha, name)
        if not set(bands) <= set(dataset.indexes):
            raise NdsError(f"{name} has only {dataset.count} bands: choose red, green and blue among them.")
        alpha = None if alpha in bands else alpha
        declared = {dataset.nodatavals[band - 1] for band in bands} - {None}
        nodata = (*flight.nodata, *((value, value) for value in declared))
        source = Source(name, path, bands, alpha, nodata, crs, dataset.transform, dataset.shape)
    _check_position(source)
    return source


def _parse_crs(text: str) -> CRS:
    try:
        return CRS.from_user_input(text)
    except ValueError:
        raise NdsError(f"'{text[:40]}' is not a coordinate system: write it like EPSG:32616.") from None


def _check_position(source: Source) -> None:
    try:
        longitude, latitude = source.centre
        pixel_m = source.pixel_m if abs(longitude) <= 360 and abs(latitude) <= 84 else np.nan
    except CPLE_BaseError:
        pixel_m = np.nan
    if not 0 < pixel_m < np.inf:
        raise NdsError(f"{source.name} lies nowhere on Earth in its coordinate system: set the right CRS.")
    if pixel_m > COARSEST_PIXEL_M:
        raise NdsError(f"{source.name} has {pixel_m:,.0f} m pixels, too coarse to show stress: use 10 m or finer.")
