"""Feeds a field's tiles to the model and writes the probability map as they finish."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby, islice
from operator import call
from pathlib import Path

import numpy as np
import shapely

from nds_plugin.engine.analysis.rasters import writing_map
from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import rasterize_on
from nds_plugin.engine.imagery.field import FieldPart, interleaved
from nds_plugin.engine.inference.inputs import network_input, part_reader
from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.inference.tiles import Tiling
from nds_plugin.jobs.requests import MAX_FLIGHTS

type Answers = list[tuple[Grid, Floats]]


@dataclass(frozen=True, eq=False)
class _Scene:
    """What the model is to look at, such as one part of a field."""

    tiling: Tiling
    read: Callable[[Grid], tuple[Floats, Mask]]
    days: list[int]
    soil: Sequence[shapely.Geometry] = ()  # which is no stress, whatever the model makes of it
    only: Sequence[shapely.Geometry] = ()  # if there are any, the ground that it speaks for

    def settled(self, strip: Grid, values: Floats) -> Floats:
        """The model's answer on a strip, as far as it counts."""
        values = values * ~rasterize_on(strip, self.soil)
        return np.where(rasterize_on(strip, self.only), values, np.nan) if self.only else values


def write_probability(
    parts: Sequence[FieldPart], grid: Grid, runner: Runner, horizon: int, path: Path, report: Callable[[float], None]
) -> None:
    """Maps `parts` into a cloud-optimised GeoTIFF on `grid`, NaN where the latest flight shows no field.

    `horizon` numbers the model's output, and `report` is given the share that is done. Shade hides stress, so ground
    that lies in it takes the answer from the earlier flights alone, where that is higher.
    """
    scenes = []
    for group in interleaved(parts):
        scenes.append(_scene_of(group, runner))
        shade = [shape for part in group for shape in part.images[-1].shade]
        if shade and all(len(part.images) > 1 and part.images[-2].shows_crop for part in group):
            scenes.append(replace(_scene_of([part.without_latest() for part in group], runner), only=shade))
    with writing_map(path, grid, ["probability"]) as canvas:
        for strip, values in _strips(scenes, runner, horizon, report):
            canvas.paste(strip, values.clip(0, 1))


def whole_map(runner: Runner, colour: Floats, valid: Mask, days: Sequence[int], horizon: int) -> Floats:
    """The probability for flights that are already in memory, tile by tile, and 0 where the latest shows nothing."""
    _, rows, columns = valid.shape
    field = Grid(epsg=0, pixel_m=1, left=0, top=0, width=columns, height=rows)
    tiling = runner.tiling(field)
    room = [(0, padded - size) for padded, size in zip(tiling.area.shape, field.shape, strict=True)]
    colour = np.pad(network_input(colour, valid, runner.card), [(0, 0), (0, 0), *room])
    valid = np.pad(valid, [(0, 0), *room])

    def read(tile: Grid) -> tuple[Floats, Mask]:
        return colour[..., *tile.slices_in(field)], valid[:, *tile.slices_in(field)]

    whole = np.zeros(tiling.area.shape, np.float32)
    for strip, values in _strips([_Scene(tiling, read, list(days))], runner, horizon, lambda done: None):
        whole[strip.slices_in(field)] = np.nan_to_num(values)
    return whole[:rows, :columns]


def _scene_of(parts: list[FieldPart], runner: Runner) -> _Scene:
    """Parts that have the same flights, each against its own colour, in one picture."""
    parts = [part.latest(MAX_FLIGHTS) for part in parts]
    first_reader, *other_readers = (part_reader(part, runner.card) for part in parts)

    def read(area: Grid) -> tuple[Floats, Mask]:
        colour, valid = first_reader(area)
        for reader in other_readers:
            own_colour, own_valid = reader(area)
            np.copyto(colour, own_colour, where=own_valid[:, None])
            valid |= own_valid
        return colour, valid

    tiling = runner.tiling(reduce(Grid.joined, (part.grid for part in parts)))
    return _Scene(tiling, read, parts[0].days, [shape for part in parts for shape in part.images[-1].soil])


def _strips(
    scenes: list[_Scene], runner: Runner, horizon: int, report: Callable[[float], None]
) -> Iterator[tuple[Grid, Floats]]:
    for scene, batches in groupby(_answers(scenes, runner, horizon, report), key=lambda batch: batch[0]):
        for strip, values in scene.tiling.blend(answer for _, answers in batches for answer in answers):
            yield strip, scene.settled(strip, values)


def _answers(
    scenes: list[_Scene], runner: Runner, horizon: int, report: Callable[[float], None]
) -> Iterator[tuple[_Scene, Answers]]:
    """In order, without the tiles that show no field. Each lane reads its own batch, then runs it."""

    def answer(scene: _Scene, batch: list[Grid]) -> Answers:
        shown = list(_showing_field(scene, batch))
        if not shown:
            return []
        tiles, colours, masks = zip(*shown, strict=True)
        colour = np.stack(colours)
        valid = np.stack(masks)
        del shown, colours  # or the network would run beside a second copy
        probability = runner.probability(colour, valid, scene.days, horizon)
        latest_valid = valid[:, -1]
        return list(zip(tiles, np.where(latest_valid, probability, np.nan), strict=True))

    size = runner.batch_tiles
    work = [(scene, scene.tiling.tiles) for scene in scenes]
    batches = [(scene, tiles[start : start + size]) for scene, tiles in work for start in range(0, len(tiles), size)]
    jobs = (partial(answer, *batch) for batch in batches)
    for done, ((scene, _), answers) in enumerate(zip(batches, _in_lanes(jobs, runner.lanes), strict=True), 1):
        yield scene, answers
        report(done / len(batches))


def _showing_field(scene: _Scene, tiles: list[Grid]) -> Iterator[tuple[Grid, Floats, Mask]]:
    """The tiles in which the latest flight has valid pixels, with their colour and mask."""
    for tile in tiles:
        if scene.only and not shapely.intersects(scene.only, shapely.box(*tile.bounds)).any():
            continue
        colour, valid = scene.read(tile)
        if valid[-1].any():
            yield tile, colour, valid


def _in_lanes(jobs: Iterator[Callable[[], Answers]], lanes: int) -> Iterator[Answers]:
    """In order, and only as far ahead as keeps every lane busy."""
    if lanes == 1:
        yield from map(call, jobs)
        return
    with ThreadPoolExecutor(lanes) as pool:
        started = deque(map(pool.submit, islice(jobs, lanes)))
        while started:
            started.extend(map(pool.submit, islice(jobs, 1)))
            yield started.popleft().result()
