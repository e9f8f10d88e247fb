"""Exact area means of a source's pixels, over bins that run along its rows and columns.

Bins are laid on the ground and need not hold whole pixels, so an overview and the full image give the same ones.
"""

import math
import os
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
from rasterio.io import DatasetReader
from rasterio.transform import Affine
from rasterio.warp import transform_bounds
from rasterio.windows import Window
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.imagery.chunks import Span, chunk_shape, spans
from nds_plugin.engine.imagery.files import opened
from nds_plugin.engine.imagery.index_pictures import require_photo
from nds_plugin.engine.imagery.overviews import coarsest_true
from nds_plugin.engine.imagery.raster import Source, is_lossy
from nds_plugin.jobs.bands import Encoding
from nds_plugin.jobs.errors import NdsError

CHUNK_PX = 2**19
THREADS = min(os.process_cpu_count() or 1, 4)  # for each flight
STRIP_PX = 8192  # the most rows of pixels in a strip
STRIP_BINS = 256  # and of bins
COLOUR_SAMPLES = 50_000
SPOTS = (0.25, 0.5, 0.75)  # across and down
SPOT_PX = 64
MAX_SOURCE_PX = 20_000_000_000
OVERVIEW_FINENESS = 5  # pixels across one of the grid's; with fewer, crop rows beat against the overview
RIM_BINS = 32  # the rim is read in pieces about this long


@dataclass(frozen=True)
class Bins:
    """A lattice of bins over the part of a source that is needed."""

    transform: Affine  # in the source's CRS
    width: int
    height: int


def lay_bins(source: Source, grid: Grid) -> Bins:
    """The grid's own pixels if the source lines up with them; otherwise bins of half their size, to be warped."""
    if _lines_up(source, grid):
        lattice = grid.transform
    else:
        lattice = source.transform @ Affine.scale(max(1, grid.pixel_m / source.pixel_m / 2))
    west, south, east, north = transform_bounds(grid.epsg, source.crs, *grid.bounds)
    corners = np.array([~lattice @ corner for corner in product((west, east), (south, north))])
    rows, columns = source.shape
    first = ~lattice @ source.transform @ (0, 0)
    last = ~lattice @ source.transform @ (columns, rows)
    start = np.clip(np.floor(corners.min(axis=0)) - 1, np.floor(first), np.ceil(last) - 1)
    end = np.clip(np.ceil(corners.max(axis=0)) + 1, start + 1, np.ceil(last))
    width, height = (end - start).astype(int).tolist()
    if width * height * abs(lattice.determinant / source.transform.determinant) > MAX_SOURCE_PX:
        raise NdsError(f"{source.name} has over {MAX_SOURCE_PX:,} pixels: export it with coarser ones, such as 10 cm.")
    return Bins(lattice @ Affine.translation(*start), width, height)


def _lines_up(source: Source, grid: Grid) -> bool:
    across, skew_x, _, skew_y, down, _ = source.transform[:6]
    is_north_up = skew_x == skew_y == 0 and across > 0 and down < 0
    is_as_fine = max(across, -down) <= grid.pixel_m
    return bool(source.crs == grid.profile["crs"] and is_north_up and is_as_fine)


def read_bins(source: Source, bins: Bins, pixel_m: float) -> Generator[tuple[Window, Floats]]:
    """Reads a strip at a time: the mean of each band, then the share of the bin that is imagery.

    Means count gaps as 0, so they can be averaged again and divided by the share. Of linear values, the square roots
    are averaged, much as a photo's are: otherwise sunlit leaves would outweigh the rest, and give another map.
    """
    overview = coarsest_true(source, pixel_m / OVERVIEW_FINENESS)
    with (
        opened(source.path, source.name) as dataset,
        opened(source.path, source.name, overview_level=overview.overview) as smaller,
    ):
        scaling = [(dataset.scales[band - 1], dataset.offsets[band - 1] + source.offset) for band in source.bands]
        full = _Level(source, dataset, bins, scaling)
        coarse = _Level(overview, smaller, bins, scaling)
        rows = min(STRIP_BINS, math.ceil(STRIP_PX / coarse.to_pixels.e))
        for top in range(0, bins.height, rows):
            strip = Window(0, top, bins.width, min(rows, bins.height - top))
            means = full.means(strip) if overview is source else _with_exact_rim(coarse, full, strip)
            yield strip, means
        if samples := full.samples if overview is source else full.spot_samples():
            require_photo(source, np.concatenate(samples, axis=1, dtype=float), is_lossy(dataset))


@dataclass(frozen=True)
class _Level:
    """The full image or an overview."""

    source: Source
    dataset: DatasetReader
    bins: Bins
    scaling: list[tuple[float, float]]  # the scale and the offset of each band
    samples: list[Floats] = field(default_factory=list)  # of an 8-bit picture's colours, picked as it is read

    @property
    def to_pixels(self) -> Affine:
        """From bins to this level's pixels."""
        return ~self.source.transform @ self.bins.transform

    @cached_property
    def chunk(self) -> tuple[int, int]:
        """The rows and columns that are read at once."""
        return chunk_shape(self.dataset, CHUNK_PX)

    def means(self, area: Window) -> Floats:
        """The means of these bins, read in chunks of the file's own strips or tiles so that few are decoded twice."""
        chunk_rows, chunk_columns = self.chunk
        to_pixels = self.to_pixels @ Affine.translation(area.col_off, area.row_off)
        rows = list(spans(to_pixels.f + to_pixels.e * np.arange(area.height + 1), self.dataset.height, chunk_rows))
        columns = list(spans(to_pixels.c + to_pixels.a * np.arange(area.width + 1), self.dataset.width, chunk_columns))
        sums = np.zeros((len(self.source.bands) + 1, area.height, area.width), np.float32)
        for across, column in zip(columns, self._columns(columns, rows, area.height), strict=True):
            sums[:, :, across.bins] += column
        sums /= to_pixels.determinant
        return sums

    def _columns(self, columns: list[Span], rows: list[Span], height: int) -> Iterator[Floats]:
        """Each column of a GeoTIFF's tiles can be decoded by itself, and so on a core of its own."""

        def with_own_handle(across: Span) -> Floats:
            with opened(self.source.path, self.source.name, overview_level=self.source.overview) as dataset:
                return self._column(dataset, across, rows, height)

        is_worth_threads = len(columns) > 1 and len(rows) > 2
        if is_worth_threads and self.dataset.driver == "GTiff" and self.source.path.is_file():  # not in a zip
            with ThreadPoolExecutor(THREADS) as pool:
                yield from pool.map(with_own_handle, columns)
        else:
            yield from (self._column(self.dataset, across, rows, height) for across in columns)

    def _column(self, dataset: DatasetReader, across: Span, rows: list[Span], height: int) -> Floats:
        """The sums of the bins under `across`. It goes downwards, so a VRT's straddled tiles are still cached."""
        bins, pixels_across = across.lengths.shape
        sums = np.zeros((len(self.scaling) + 1, height, bins), np.float32)
        for down in rows:
            pixels, valid = self.source.read(dataset, Window.from_slices(down.pixels, across.pixels))
            self._sample(pixels, valid)
            count = np.count_nonzero(valid)
            if not count:
                continue
            if count == valid.size:
                planes = [down.lengths @ self._averaged(*band) for band in zip(pixels, self.scaling, strict=True)]
                planes.append(down.lengths.sum(axis=1)[:, None].repeat(pixels_across, axis=1))
            else:
                gaps = ~valid
                planes = [down.lengths @ self._averaged(*band, gaps) for band in zip(pixels, self.scaling, strict=True)]
                planes.append(down.lengths @ valid.astype(np.float32))
            for number, plane in enumerate(planes):  # one by one, each fits the processor's cache
                sums[number, down.bins] += (across.lengths @ plane.T).T
        return sums

    def _averaged(self, stored: Floats, scaling: tuple[float, float], gaps: Mask | None = None) -> Floats:
        """The values of a band as they are averaged, with 0 in the `gaps`."""
        scale, offset = scaling
        plane = stored.astype(np.float32)
        if scaling != (1, 0):
            plane *= scale
            plane += offset
        if gaps is not None:
            np.copyto(plane, 0, where=gaps)
        if self.source.encoding == Encoding.LINEAR:
            if (stored.dtype.kind != "u" or offset < 0) and plane.min() < 0:
                np.maximum(plane, 0, out=plane)
            np.sqrt(plane, out=plane)
        return plane

    def spot_samples(self) -> list[Floats]:
        """Colours from a few spots, for a level that is not read through. An overview blends a ramp's colours."""
        if not self._is_picture:
            return []
        spots = [self.to_pixels @ (self.bins.width * x, self.bins.height * y) for x, y in product(SPOTS, SPOTS)]
        reads = [self.source.read(self.dataset, Window(int(left), int(top), SPOT_PX, SPOT_PX)) for left, top in spots]
        return [pixels[:, valid] for pixels, valid in reads]

    @property
    def _is_picture(self) -> bool:
        return len(self.source.bands) == 3 and self.source.is_8_bit

    def _sample(self, pixels: Floats, valid: Mask) -> None:
        if self._is_picture:
            total_px = self.bins.width * self.bins.height * self.to_pixels.determinant
            step = math.ceil(math.sqrt(total_px / COLOUR_SAMPLES))
            self.samples.append(pixels[:, ::step, ::step][:, valid[::step, ::step]])


def _with_exact_rim(coarse: _Level, full: _Level, strip: Window) -> Floats:
    """At the imagery's edge an overview blurs the mask and mixes in the collar, and the model notices both."""
    means = coarse.means(Window(-1, strip.row_off - 1, strip.width + 2, strip.height + 2))
    share = means[-1]
    is_near_imagery = ndimage.maximum_filter(share > 0, 3)
    is_near_gap = ndimage.maximum_filter(share < 0.9999, 3)
    rim = (is_near_imagery & is_near_gap)[1:-1, 1:-1]
    means = means[:, 1:-1, 1:-1]
    for top in range(0, strip.height, RIM_BINS):
        band = slice(top, top + RIM_BINS)
        runs, _ = ndimage.label(ndimage.maximum_filter(rim[band].any(axis=0), RIM_BINS))
        for rows, columns in ndimage.find_objects(runs * rim[band]):
            piece = Window.from_slices(np.add((rows.start, rows.stop), strip.row_off + top).tolist(), columns)
            means[:, band][:, rows, columns] = full.means(piece)
    return means
