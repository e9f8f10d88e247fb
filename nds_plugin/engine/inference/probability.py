"""Feeds a field's tiles to the model and writes the probability map as they finish."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
import torch
from rasterio.io import DatasetWriter

from nds_plugin.engine.arrays import Floats, Mask
from nds_plugin.engine.grid import Grid
from nds_plugin.engine.imagery.field import FieldPart
from nds_plugin.engine.imagery.reduce import SCRATCH
from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.inference.tiles import Tiling

Answers = list[tuple[Grid, Floats]]


def write_probability(
    parts: Sequence[FieldPart], grid: Grid, runner: Runner, horizon: int, path: Path, report: Callable[[float], None]
) -> None:
    """A cloud-optimised GeoTIFF on `grid`, NaN where the latest flight shows no field."""
    tilings = [runner.tiling(part.grid) for part in parts]
    total, done = sum(len(tiling.tiles) for tiling in tilings), count(1)
    draft = path.with_name("draft.tif")  # the COG driver would hold the whole raster in memory
    with rasterio.open(draft, "w+", count=1, nodata=np.nan, **grid.profile, **SCRATCH) as out:
        out.set_band_description(1, "probability")
        for part, tiling in zip(parts, tilings, strict=True):
            answers = _answers(tiling, part.read, part.days, runner, horizon, lambda: report(next(done) / total))
            for strip, values in tiling.blend(answers):
                _paste(out, grid, strip, values)
    rasterio.shutil.copy(draft, path, driver="COG", compress="deflate", level=1, predictor="yes", resampling="average")
    draft.unlink()


def whole_map(runner: Runner, colour: Floats, seen: Mask, days: Sequence[int], horizon: int) -> Floats:
    """The same for flights that are already in memory, and 0 where the latest shows nothing."""
    field = Grid(0, 1, 0, 0, *seen.shape[:0:-1])
    tiling = runner.tiling(field)
    room = [(0, padded - size) for padded, size in zip(tiling.area.shape, field.shape, strict=True)]
    colour, seen = np.pad(colour, [(0, 0), (0, 0), *room]), np.pad(seen, [(0, 0), *room])

    def read(tile: Grid) -> tuple[Floats, Mask]:
        return colour[..., *tile.slices_in(field)], seen[:, *tile.slices_in(field)]

    whole = np.zeros(tiling.area.shape, np.float32)
    for strip, values in tiling.blend(_answers(tiling, read, list(days), runner, horizon, lambda: None)):
        whole[strip.slices_in(field)] = np.nan_to_num(values)
    return whole[: field.height, : field.width]


def _answers(
    tiling: Tiling,
    read: Callable[[Grid], tuple[Floats, Mask]],
    days: list[int],
    runner: Runner,
    horizon: int,
    advance: Callable[[], None],
) -> Iterator[tuple[Grid, Floats]]:
    """In order, without the tiles that show no field. Each lane reads its own batch, then runs it."""

    def answer(batch: list[Grid]) -> Answers:
        shown = [(tile, colour, seen) for tile in batch for colour, seen in [read(tile)] if seen[-1].any()]
        if not shown:
            return []
        tiles, colours, masks = zip(*shown, strict=True)
        probability = runner.probability(np.stack(colours), seen := np.stack(masks), days, horizon)
        return list(zip(tiles, np.where(seen[:, -1], probability, np.nan), strict=True))

    waiting, lanes = iter(tiling.tiles), min(runner.lanes, len(tiling.tiles))
    started: deque[tuple[list[Grid], Future[Answers]]] = deque()
    with _lanes(lanes) as pool:
        while True:
            while len(started) <= lanes and (batch := list(islice(waiting, runner.batch_tiles))):
                started.append((batch, pool.submit(answer, batch)))
            if not started:
                return
            batch, result = started.popleft()
            yield from result.result()
            for _ in batch:
                advance()


@contextmanager
def _lanes(count: int) -> Iterator[ThreadPoolExecutor]:
    """They share out torch's threads: two tiles on a core each finish sooner than each in turn on both."""
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(max(1, threads // count),)) as pool:
            yield pool
    finally:
        torch.set_num_threads(threads)


def _paste(out: DatasetWriter, grid: Grid, strip: Grid, values: Floats) -> None:
    """Keeps what other parts of the field have written beside this one."""
    if shared := strip.overlap(grid):
        window = shared.window_in(grid)
        out.write(np.fmax(out.read(1, window=window), values[shared.slices_in(strip)].clip(0, 1)), 1, window=window)
