"""Reads a flight once, a strip at a time, and area-averages it onto the metric lattice."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.imagery.bins import lay_bins, read_bins
from nds_plugin.engine.imagery.cache import SCRATCH_PREFIX, cached_path
from nds_plugin.engine.imagery.scratch import SCRATCH as SCRATCH
from nds_plugin.engine.imagery.scratch import is_whole, write_whole
from nds_plugin.engine.imagery.source import Source
from nds_plugin.records.staging import require_space

SCRATCH_BYTES_PER_PX = 600  # three flights at once, each binned at up to a third of the pixel size


@dataclass(frozen=True)
class Resampled:
    """A flight on the lattice, kept on disk as red, green, blue and any infrared, NaN where it shows nothing."""

    path: Path
    grid: Grid
    bands: int
    offset: tuple[float, float] = (0, 0)  # pixels right and down at which it shows the ground that is asked for

    def read(self, area: Grid) -> tuple[Floats, Mask]:
        (right, across), (down, along) = (divmod(pixels, 1) for pixels in self.offset)
        image = self._pixels(area.part(int(right), int(down), area.width + bool(across), area.height + bool(along)))
        if across:
            image = _between(image[:, :, :-1], image[:, :, 1:], across)
        if along:
            image = _between(image[:, :-1], image[:, 1:], along)
        unseen = np.isnan(image.sum(axis=0))
        np.copyto(image, 0, where=unseen)
        return image, ~unseen

    def _pixels(self, area: Grid) -> Floats:
        image = np.full((self.bands, *area.shape), np.nan, np.float32)
        if shared := area.overlap(self.grid):
            with rasterio.open(self.path) as dataset:
                image[:, *shared.slices_in(area)] = dataset.read(window=shared.window_in(self.grid))
        return image


def _between(first: Floats, second: Floats, share: float) -> Floats:
    """Beside a gap it is the nearer of the two, so that the slightest shift does not eat a pixel off every edge."""
    blend = first + (second - first) * share
    np.copyto(blend, first if share < 0.5 else second, where=np.isnan(blend))
    return blend


def resample(sources: list[Source], grid: Grid, cache: Path, advance: Callable[[float], None]) -> Resampled:
    """`advance` is told each share of the work as it is done. An unchanged flight comes from `cache`."""
    reduced = Resampled(cached_path(cache, sources, grid), grid, sum(len(source.bands) for source in sources))
    if is_whole(reduced.path):
        os.utime(reduced.path)
        advance(1)
        return reduced
    require_space(cache, SCRATCH_BYTES_PER_PX * grid.width * grid.height)
    with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=cache) as scratch:
        binned = [Path(scratch, f"{number}.tif") for number in range(len(sources))]
        for source, path in zip(sources, binned, strict=True):
            _write_bins(source, grid, path, lambda share: advance(share / len(sources)))
        coarse = sources[0].pixel_m > grid.pixel_m
        _warp(binned, grid, Resampling.bilinear if coarse else Resampling.average, Path(scratch, "reduced.tif"))
        Path(scratch, "reduced.tif").replace(reduced.path)
    return reduced


def _write_bins(source: Source, grid: Grid, path: Path, advance: Callable[[float], None]) -> None:
    bins = lay_bins(source, grid)

    def reported(strips: Iterator[tuple[Window, Floats]]) -> Iterator[tuple[Window, Floats]]:
        for window, means in strips:
            yield window, means
            advance(window.width * window.height / (bins.width * bins.height))

    # The reader holds GDAL options of its own, which must end in this thread and within these.
    with rasterio.Env(), closing(read_bins(source, bins, grid.pixel_m)) as strips:
        write_whole(path, reported(strips), crs=source.crs, count=len(source.bands) + 1, **vars(bins))


def _warp(binned: list[Path], grid: Grid, resampling: Resampling, path: Path) -> None:
    with ExitStack() as stack:
        datasets = [stack.enter_context(rasterio.open(file)) for file in binned]
        warped = [
            stack.enter_context(WarpedVRT(dataset, resampling=resampling, **grid.profile)) for dataset in datasets
        ]
        bands = sum(dataset.count - 1 for dataset in datasets)
        windows = [strip.window_in(grid) for strip in grid.strips(256)]
        pieces = ((window, np.concatenate([_colour(vrt.read(window=window)) for vrt in warped])) for window in windows)
        write_whole(path, pieces, count=bands, **grid.profile)


def _colour(means: Floats) -> Floats:
    share = means[-1]
    return means[:-1] / np.where(share > 0.501, share, np.nan)  # rounding must not decide an exact half
