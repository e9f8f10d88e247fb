"""Exact area means of a source's pixels, over bins that run along its rows and columns.

Bins are laid on the ground and need not hold whole pixels, so an overview and the full image give the same ones.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from rasterio.io import DatasetReader
from rasterio.transform import Affine
from rasterio.warp import transform_bounds
from rasterio.windows import Window
from scipy import ndimage, sparse

from nds_plugin.engine.arrays import Floats
from nds_plugin.engine.grid import Grid
from nds_plugin.engine.imagery.overviews import coarsest_true
from nds_plugin.engine.imagery.source import Source, opened
from nds_plugin.jobs.errors import NdsError

CHUNK_PX = 4_000_000
MAX_SOURCE_PX = 20_000_000_000
OVERVIEW_FINENESS = 5  # pixels across one of the grid's; with fewer, crop rows beat against the overview
RIM_BINS = 16  # the rim is read in pieces about this long


@dataclass(frozen=True)
class Bins:
    transform: Affine  # in the source's CRS
    width: int
    height: int


def lay_bins(source: Source, grid: Grid) -> Bins:
    """The grid's own pixels if the source lines up with them; otherwise bins of half their size, to be warped."""
    across, skew_x, _, skew_y, down, _ = source.transform[:6]
    if source.crs == grid.profile["crs"] and skew_x == skew_y == 0 and 0 < across <= grid.pixel_m >= -down > 0:
        lattice = grid.transform
    else:
        lattice = source.transform @ Affine.scale(max(1, grid.pixel_m / source.pixel_m / 2))
    west, south, east, north = transform_bounds(grid.epsg, source.crs, *grid.bounds)
    corners = np.array([~lattice @ corner for corner in product((west, east), (south, north))])
    first, last = (~lattice @ source.transform @ corner for corner in ((0, 0), source.shape[::-1]))
    start = np.clip(np.floor(corners.min(axis=0)) - 1, np.floor(first), np.ceil(last) - 1)
    width, height = (np.clip(np.ceil(corners.max(axis=0)) + 1, start + 1, np.ceil(last)) - start).astype(int).tolist()
    if width * height * abs(lattice.determinant / source.transform.determinant) > MAX_SOURCE_PX:
        raise NdsError(f"{source.name} has over {MAX_SOURCE_PX:,} pixels: export it with coarser ones, such as 10 cm.")
    return Bins(lattice @ Affine.translation(*start), width, height)


def read_bins(source: Source, bins: Bins, pixel_m: float) -> Iterator[tuple[Window, Floats]]:
    """A chunk at a time: the mean of each band, then the share of the bin that is imagery.

    Means count gaps as 0, so they can be averaged again and divided by the share.
    """
    overview, everything = coarsest_true(source, pixel_m / OVERVIEW_FINENESS), Window(0, 0, bins.width, bins.height)
    with (
        opened(source.path, source.name) as dataset,
        opened(source.path, source.name, overview_level=overview.overview) as smaller,
    ):
        scales, offsets = (
            np.array([values[band - 1] for band in source.bands], np.float32)[:, None, None]
            for values in (dataset.scales, dataset.offsets)
        )
        full, coarse = _Level(source, dataset, bins), _Level(overview, smaller, bins)
        for chunk in coarse.chunks(everything):
            means = full.means(chunk) if overview is source else _with_exact_rim(coarse, full, chunk)
            means[:-1] = means[:-1] * scales + means[-1] * offsets
            yield chunk, means


@dataclass(frozen=True)
class _Level:
    """The full image or an overview. Its windows are in bins."""

    source: Source
    dataset: DatasetReader
    bins: Bins

    def chunks(self, area: Window) -> Iterator[Window]:
        """They follow the file's own strips or tiles, so that few are decoded twice."""
        to_pixels = ~self.source.transform @ self.bins.transform
        block_rows, block_columns = self.dataset.block_shapes[0]
        columns = min(area.width, math.ceil(max(block_columns, CHUNK_PX / max(block_rows, 1024)) / to_pixels.a + 1))
        rows = math.ceil(CHUNK_PX / (columns * to_pixels.determinant))
        for top, left in product(range(0, area.height, rows), range(0, area.width, columns)):
            size = min(columns, area.width - left), min(rows, area.height - top)
            yield Window(area.col_off + left, area.row_off + top, *size)

    def means(self, area: Window) -> Floats:
        to_pixels = ~self.source.transform @ self.bins.transform @ Affine.translation(area.col_off, area.row_off)
        rows, down = _shares(to_pixels.f, to_pixels.e, area.height, self.dataset.height)
        columns, across = _shares(to_pixels.c, to_pixels.a, area.width, self.dataset.width)
        pixels, seen = self.source.read(self.dataset, Window.from_slices(rows, columns))
        if not seen.all():
            np.copyto(pixels, 0, where=~seen)
        return np.array([down @ band.astype(np.float32) @ across.T for band in (*pixels, seen)])


def _with_exact_rim(coarse: _Level, full: _Level, chunk: Window) -> Floats:
    """At the imagery's edge an overview blurs the mask and mixes in the collar, and the model notices both."""
    means = coarse.means(Window(chunk.col_off - 1, chunk.row_off - 1, chunk.width + 2, chunk.height + 2))
    rim = (ndimage.maximum_filter(means[-1] > 0, 3) & ndimage.maximum_filter(means[-1] < 0.9999, 3))[1:-1, 1:-1]
    means = means[:, 1:-1, 1:-1]
    for top in range(0, chunk.height, RIM_BINS):
        strip = rim[top : top + RIM_BINS]
        runs, _ = ndimage.label(ndimage.maximum_filter(strip.any(axis=0), RIM_BINS))
        for box in ndimage.find_objects(runs * strip):
            for part in full.chunks(_moved(Window.from_slices(*box), 0, top)):
                means[:, *part.toslices()] = full.means(_moved(part, chunk.col_off, chunk.row_off))
    return means


def _moved(window: Window, right: int, down: int) -> Window:
    return Window(window.col_off + right, window.row_off + down, window.width, window.height)


def _shares(origin_px: float, bin_px: float, bins: int, pixels: int) -> tuple[slice, sparse.csr_array]:
    """Along one axis: the pixels under some bins, and the share of each bin that each of them covers."""
    edges = (origin_px + bin_px * np.arange(bins + 1)).round(6).clip(0, pixels)
    first = min(math.floor(edges[0]), pixels - 1)
    end = max(math.ceil(edges[-1]), first + 1)
    cuts = np.union1d(edges, np.arange(first + 1, end))  # between two lies a piece of one pixel in one bin
    where = np.searchsorted(edges, cuts[:-1], "right") - 1, cuts[:-1].astype(int) - first
    return slice(first, end), sparse.csr_array((np.diff(cuts) / bin_px, where), (bins, end - first), np.float32)
