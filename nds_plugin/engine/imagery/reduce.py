"""Reads a flight once, a strip at a time, and area-averages it onto the metric lattice."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_bounds
from rasterio.windows import Window
from scipy import ndimage

from nds_plugin.engine.arrays import Floats, Mask
from nds_plugin.engine.grid import Grid
from nds_plugin.engine.imagery.cache import SCRATCH_PREFIX, cached_path
from nds_plugin.engine.imagery.overviews import coarsest_true
from nds_plugin.engine.imagery.source import Source, opened
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.staging import require_space

CHUNK_PX = 4_000_000
MAX_SOURCE_PX = 20_000_000_000
SCRATCH_BYTES_PER_PX = 600  # three flights at once, each binned at up to a third of the pixel size
SCRATCH = {"driver": "GTiff", "dtype": "float32", "tiled": True, "bigtiff": "if_safer"}


@dataclass(frozen=True)
class Reduced:
    """A flight on the lattice, kept on disk as red, green, blue and any infrared, NaN where it shows nothing."""

    path: Path
    grid: Grid
    bands: int
    offset: tuple[float, float] = (0, 0)  # pixels right and down at which it shows the ground that is asked for

    def read(self, area: Grid) -> tuple[Floats, Mask]:
        (right, across), (down, along) = (divmod(pixels, 1) for pixels in self.offset)
        image = self._pixels(area.part(int(right), int(down), area.width + bool(across), area.height + bool(along)))
        if across:
            image = image[:, :, :-1] * (1 - across) + image[:, :, 1:] * across
        if along:
            image = image[:, :-1] * (1 - along) + image[:, 1:] * along
        unseen = np.isnan(image.sum(axis=0))
        np.copyto(image, 0, where=unseen)
        return image, ~unseen

    def _pixels(self, area: Grid) -> Floats:
        image = np.full((self.bands, *area.shape), np.nan, np.float32)
        if shared := area.overlap(self.grid):
            with rasterio.open(self.path) as dataset:
                image[:, *shared.slices_in(area)] = dataset.read(window=shared.window_in(self.grid))
        return image


def reduce(sources: list[Source], grid: Grid, cache: Path, advance: Callable[[float], None]) -> Reduced:
    """`advance` is told each share of the work as it is done. An unchanged flight comes from `cache`."""
    reduced = Reduced(cached_path(cache, sources, grid), grid, sum(len(source.bands) for source in sources))
    if reduced.path.exists():
        reduced.path.touch()
        advance(1)
        return reduced
    require_space(cache, SCRATCH_BYTES_PER_PX * grid.width * grid.height)
    with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=cache) as scratch:
        binned = [Path(scratch, f"{number}.tif") for number in range(len(sources))]
        for source, path in zip(sources, binned, strict=True):
            _write_bins(
                coarsest_true(source, grid.pixel_m / 2), grid, path, lambda share: advance(share / len(sources))
            )
        coarse = sources[0].pixel_m > grid.pixel_m
        _warp(binned, grid, Resampling.bilinear if coarse else Resampling.average, Path(scratch, "reduced.tif"))
        Path(scratch, "reduced.tif").replace(reduced.path)
    return reduced


def _write_bins(source: Source, grid: Grid, path: Path, advance: Callable[[float], None]) -> None:
    """Means over square bins of source pixels, then the share of each bin that is imagery.

    Means count gaps as 0, so they can be averaged again and divided by the share.
    """
    factor = max(1, int(grid.pixel_m / source.pixel_m / 2))
    region = _region(source, grid)
    profile = {
        "crs": source.crs,
        "transform": source.transform @ Affine.translation(region.col_off, region.row_off) @ Affine.scale(factor),
        "width": math.ceil(region.width / factor),
        "height": math.ceil(region.height / factor),
        "count": len(source.bands) + 1,
    }
    with rasterio.open(path, "w", **profile, **SCRATCH) as out:
        for window, bins in _read_bins(source, region, factor):
            left, top = (window.col_off - region.col_off) // factor, (window.row_off - region.row_off) // factor
            out.write(bins, window=Window(left, top, bins.shape[2], bins.shape[1]))
            advance(window.width * window.height / (region.width * region.height))


def _region(source: Source, grid: Grid) -> Window:
    """The source pixels under `grid`."""
    west, south, east, north = transform_bounds(grid.epsg, source.crs, *grid.bounds)
    corners = np.array([~source.transform @ (x, y) for x in (west, east) for y in (south, north)])
    last = np.array(source.shape[::-1])
    left, top = np.clip(np.floor(corners.min(axis=0)) - 1, 0, last - 1).astype(int).tolist()
    right, bottom = np.clip(np.ceil(corners.max(axis=0)) + 1, 1, last).astype(int).tolist()
    if (right - left) * (bottom - top) > MAX_SOURCE_PX:
        raise NdsError(f"{source.name} has over {MAX_SOURCE_PX:,} pixels: export it with coarser ones, such as 10 cm.")
    return Window(left, top, right - left, bottom - top)


def _read_bins(source: Source, region: Window, factor: int) -> Iterator[tuple[Window, Floats]]:
    with opened(source.path, source.name) as dataset:
        scales, offsets = (
            np.array([values[band - 1] for band in source.bands], np.float32)[:, None, None]
            for values in (dataset.scales, dataset.offsets)
        )
    with opened(source.path, source.name, overview_level=source.overview) as dataset:
        for window in _chunks(region, factor, *dataset.block_shapes[0]):
            pixels, seen = source.read(dataset, window)
            if source.overview is not None:  # its outermost pixels can be mixed with the collar
                seen = ndimage.minimum_filter(seen, 3)
            share = _bin_means(seen[None], factor)
            if not seen.all():
                np.copyto(pixels, 0, where=~seen)
            yield window, np.concatenate([_bin_means(pixels, factor) * scales + share * offsets, share])


def _chunks(region: Window, factor: int, block_rows: int, block_columns: int) -> Iterator[Window]:
    """Windows of whole bins that follow the file's own strips or tiles, so that few are decoded twice."""
    columns = region.width if block_columns >= region.width else CHUNK_PX // max(block_rows, 1024)
    columns = math.ceil(columns / factor) * factor
    rows = max(1, CHUNK_PX // columns // factor) * factor
    for top in range(0, region.height, rows):
        for left in range(0, region.width, columns):
            size = min(columns, region.width - left), min(rows, region.height - top)
            yield Window(region.col_off + left, region.row_off + top, *size)


def _bin_means(pixels: NDArray[Any], factor: int) -> Floats:
    bands, rows, columns = pixels.shape
    if rows % factor or columns % factor:
        pixels = np.pad(pixels, ((0, 0), (0, -rows % factor), (0, -columns % factor)))
    narrow = pixels.dtype in (np.uint8, np.bool_) and factor <= 256  # summing in 16 bits is the fastest
    summed = pixels.reshape(bands, -1, factor, pixels.shape[2]).sum(axis=2, dtype=np.uint16 if narrow else np.float32)
    return np.asarray(summed.reshape(bands, summed.shape[1], -1, factor) @ np.full(factor, factor**-2, np.float32))


def _warp(binned: list[Path], grid: Grid, resampling: Resampling, path: Path) -> None:
    with ExitStack() as stack:
        datasets = [stack.enter_context(rasterio.open(file)) for file in binned]
        warped = [
            stack.enter_context(WarpedVRT(dataset, resampling=resampling, **grid.profile)) for dataset in datasets
        ]
        bands = sum(dataset.count - 1 for dataset in datasets)
        out = stack.enter_context(rasterio.open(path, "w", count=bands, **grid.profile, **SCRATCH))
        for strip in grid.strips(256):
            window = strip.window_in(grid)
            out.write(np.concatenate([_colour(vrt.read(window=window)) for vrt in warped]), window=window)


def _colour(means: Floats) -> Floats:
    share = means[-1]
    return means[:-1] / np.where(share > 0.5, share, np.nan)
