"""Decoding a regional mosaic once for all its parcels.

Read for each parcel, its tiles would be decoded again along every edge, and its strips again for every field across.
"""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

import numpy as np
import shapely

from nds_plugin.engine.batch.mosaics import Mosaic, in_metres
from nds_plugin.engine.batch.work import Work
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.imagery.cache import cached_path, wider_entries
from nds_plugin.engine.imagery.files import small_block_cache
from nds_plugin.engine.imagery.raster import footprint
from nds_plugin.engine.imagery.resample import SCRATCH_BYTES_PER_PX, Resampled, resample
from nds_plugin.engine.imagery.stack import FLIGHTS_AT_ONCE, extent
from nds_plugin.jobs.errors import NdsError

LEAST_FILL = 0.4  # of a region, that its parcels' rectangles must cover for it to be read whole
SPARE_BYTES = 4 * 10**9  # that are left free for the fields' own files
type Shapes = dict[int, shapely.Geometry]  # by each work's place in the list


@dataclass(frozen=True)
class _Region:
    mosaic: Mosaic
    grid: Grid
    works: list[int]

    @property
    def pixels(self) -> int:
        """How many it has."""
        return self.grid.width * self.grid.height


def read_ahead(works: Sequence[Work], pixel_m: float, scratch: Path, report: Callable[[float], None]) -> list[Work]:
    """The works, with each mosaic that they share decoded into `scratch`, as far as the disk has room."""
    regions = list(_regions(works, pixel_m, scratch))
    total = sum(region.pixels for region in regions)
    done: list[float] = []
    stopped = Event()

    def decode(region: _Region) -> Resampled | None:
        def advance(share: float) -> None:
            if stopped.is_set():
                raise InterruptedError
            done.append(share * region.pixels)
            report(sum(done) / total)

        with suppress(NdsError):  # each field then reads its own part, and only those on a fault fail
            if _has_room(scratch, region.grid):
                return resample(list(region.mosaic.sources), region.grid, scratch, advance)
        return None

    with small_block_cache(), ThreadPoolExecutor(FLIGHTS_AT_ONCE) as pool:
        try:
            images = list(pool.map(decode, regions))
        finally:
            stopped.set()  # after a fault or Ctrl+C, do not wait for the other regions
    pairs = zip(regions, images, strict=True)
    decoded = {(number, region.mosaic.fingerprint): image for region, image in pairs for number in region.works}
    return [
        replace(
            work, mosaics=tuple(replace(own, decoded=decoded.get((number, own.fingerprint))) for own in work.mosaics)
        )
        for number, work in enumerate(works)
    ]


def _regions(works: Sequence[Work], pixel_m: float, scratch: Path) -> Iterator[_Region]:
    mosaics = {mosaic.fingerprint: mosaic for work in works for mosaic in work.mosaics if not mosaic.problem}
    parcels = defaultdict[tuple[str, int], Shapes](dict)
    for number, work in enumerate(works):
        if work.mosaics:
            shape, epsg = in_metres(work.outline, work.mosaics)
            for own in work.mosaics:
                parcels[own.fingerprint, epsg][number] = shape
    for (fingerprint, epsg), shapes in parcels.items():
        mosaic = mosaics.get(fingerprint)
        # A satellite's coarse pixels cost less to decode again than to keep at the model's size.
        if mosaic and min(source.pixel_m for source in mosaic.sources) <= 2 * pixel_m:
            unread = _unread(mosaic, shapes, Grid(epsg, pixel_m, 0, 0, 0, 0), works[0].cache or scratch)
            yield from _split(mosaic, unread, epsg, pixel_m, scratch)


def _unread(mosaic: Mosaic, shapes: Shapes, lattice: Grid, cache: Path) -> Shapes:
    """Without the parcels whose part of the mosaic is still in the cache, as after a new flight or a mark."""
    if len(shapes) < 2:
        return shapes
    entry = cached_path(cache, list(mosaic.sources), lattice)
    flown = Grid.covering(footprint(mosaic.sources, lattice.epsg), lattice.epsg, lattice.pixel_m)
    grids = {
        number: flown.overlap(Grid.covering(shape.bounds, lattice.epsg, lattice.pixel_m))
        for number, shape in shapes.items()
    }
    return {number: shapes[number] for number, grid in grids.items() if grid and not any(wider_entries(entry, grid))}


def _split(mosaic: Mosaic, shapes: Shapes, epsg: int, pixel_m: float, scratch: Path) -> Iterator[_Region]:
    """Halves a set of parcels until each part is close enough together, and small enough, to be read whole."""
    if len(shapes) < 2:
        return
    outlines = list(shapes.values())
    west, south, east, north = shapely.total_bounds(outlines)
    if shapely.area(shapely.envelope(outlines)).sum() >= LEAST_FILL * (east - west) * (north - south):
        with suppress(NdsError):  # it is too large
            grid = extent(list(mosaic.sources), mosaic.flight.name, outlines, epsg, pixel_m)
            if _has_room(scratch, grid):
                yield _Region(mosaic, grid, list(shapes))
                return
    along = shapely.get_x if east - west > north - south else shapely.get_y
    in_order = np.array(list(shapes))[np.argsort(along(shapely.centroid(outlines)))]
    for half in np.array_split(in_order, 2):
        yield from _split(mosaic, {number: shapes[number] for number in half.tolist()}, epsg, pixel_m, scratch)


def _has_room(scratch: Path, grid: Grid) -> bool:
    return shutil.disk_usage(scratch).free > SPARE_BYTES + SCRATCH_BYTES_PER_PX * grid.width * grid.height
