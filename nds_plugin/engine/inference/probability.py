"""Feeds a field's tiles to the model and writes the probability map as they finish."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.io import DatasetWriter

from nds_plugin.engine.arrays import Floats, Mask
from nds_plugin.engine.grid import Grid
from nds_plugin.engine.imagery.field import FieldPart
from nds_plugin.engine.imagery.reduce import SCRATCH
from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.inference.tiles import Tiling
from nds_plugin.engine.models.network import STRIDE


def write_probability(
    parts: Sequence[FieldPart], grid: Grid, runner: Runner, horizon: int, path: Path, report: Callable[[float], None]
) -> None:
    """A cloud-optimised GeoTIFF on `grid`, NaN where the latest flight shows no field."""
    # Snapping keeps the network's stride on the same ground however the mosaics were cut.
    tilings = [Tiling(part.grid.snapped(STRIDE), STRIDE) for part in parts]
    total, done = sum(len(tiling.tiles) for tiling in tilings), count(1)
    draft = path.with_name("draft.tif")  # the COG driver would hold the whole raster in memory
    with rasterio.open(draft, "w+", count=1, nodata=np.nan, **grid.profile, **SCRATCH) as out:
        out.set_band_description(1, "probability")
        for part, tiling in zip(parts, tilings, strict=True):
            tiles = _shown_tiles(part, tiling, lambda: report(next(done) / total))
            for strip, values in tiling.blend(_answers(tiles, part.days, runner, horizon)):
                _paste(out, grid, strip, values)
    rasterio.shutil.copy(draft, path, driver="COG", compress="deflate", level=1, predictor="yes", resampling="average")
    draft.unlink()


def whole_map(runner: Runner, colour: Floats, seen: Mask, days: Sequence[int], horizon: int) -> Floats:
    """The same for flights that are already in memory, and 0 where the latest shows nothing."""
    field = Grid(0, 1, 0, 0, *seen.shape[:0:-1])
    tiling = Tiling(field.snapped(STRIDE), STRIDE)
    room = [(0, padded - size) for padded, size in zip(tiling.area.shape, field.shape, strict=True)]
    colour, seen = np.pad(colour, [(0, 0), (0, 0), *room]), np.pad(seen, [(0, 0), *room])
    tiles = ((tile, colour[..., *tile.slices_in(field)], seen[:, *tile.slices_in(field)]) for tile in tiling.tiles)
    strips = [values for _, values in tiling.blend(_answers(tiles, list(days), runner, horizon))]
    return np.nan_to_num(np.concatenate(strips)[: field.height, : field.width])


def _shown_tiles(part: FieldPart, tiling: Tiling, advance: Callable[[], None]) -> Iterator[tuple[Grid, Floats, Mask]]:
    for tile in tiling.tiles:
        colour, seen = part.read(tile)
        if seen[-1].any():
            yield tile, colour, seen
        advance()


def _answers(
    tiles: Iterator[tuple[Grid, Floats, Mask]], days: list[int], runner: Runner, horizon: int
) -> Iterator[tuple[Grid, Floats]]:
    while batch := list(islice(tiles, runner.batch_tiles)):
        areas, colours, masks = zip(*batch, strict=True)
        seen = np.stack(masks)
        probability = runner.probability(np.stack(colours), seen, days)[:, horizon]
        yield from zip(areas, np.where(seen[:, -1], probability, np.nan), strict=True)


def _paste(out: DatasetWriter, grid: Grid, strip: Grid, values: Floats) -> None:
    """Keeps what other parts of the field have written beside this one."""
    if shared := strip.overlap(grid):
        window = shared.window_in(grid)
        out.write(np.fmax(out.read(1, window=window), values[shared.slices_in(strip)].clip(0, 1)), 1, window=window)
