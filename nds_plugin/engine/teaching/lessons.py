"""A lesson is what one field's marks say: the network's clues under each mark, and on a sample of the rest."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely
import torch
from torch import Tensor

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import Features, rasterize_on
from nds_plugin.engine.imagery.stack import ImageStack
from nds_plugin.engine.inference.tiles import OVERLAP_PX, TILE_PX
from nds_plugin.engine.models.network import STRIDE, StressNet

PIXELS_PER_MARK, UNMARKED_PIXELS = 200, 5000


@dataclass(frozen=True)
class Lesson:
    marked: Tensor  # (marks, pixels, clues): as many for a small mark as for a large one
    verdicts: Tensor  # (marks,), 1 or 0
    unmarked: Tensor  # (pixels, clues)

    def keeping(self, marks: Tensor) -> "Lesson":
        return Lesson(self.marked[marks], self.verdicts[marks], self.unmarked)


def clues_of(network: StressNet, colour: Floats, valid: Mask, days: list[int]) -> Tensor:
    with torch.no_grad():
        return network.clues(torch.from_numpy(colour)[None], torch.from_numpy(valid)[None], torch.tensor([days]))[0]


def under(clues: Tensor, ground: Mask, every: int = 1) -> Tensor:
    rows, columns = (torch.from_numpy(indices[::every] // 2) for indices in np.nonzero(ground))
    return clues[rows, columns]


def read_lesson(network: StressNet, field: ImageStack, marks: Features) -> Lesson | None:
    """Without the marks that lie off the field. Where marks overlap, ruling out wins, as it does in the zones."""
    verdicts, index = marks.columns["stress"], shapely.STRtree(marks.geometries)
    marked: dict[int, list[Tensor]] = defaultdict(list)
    unmarked, every = [], 1 + field.grid.width * field.grid.height // (20 * UNMARKED_PIXELS)
    for part in field.parts:
        for core in _squares(part.grid.snapped(STRIDE)):
            area = core.grown(OVERLAP_PX // 2)
            colour, valid = part.read(area)
            shown = np.pad(valid[-1][core.slices_in(area)], OVERLAP_PX // 2)
            if not shown.any():
                continue
            clues = clues_of(network, colour, valid, part.days)
            ruled_out = rasterize_on(area, marks.geometries[verdicts == 0])
            unmarked.append(under(clues, shown & ~rasterize_on(area, marks.geometries), every))
            for mark in index.query(shapely.box(*core.bounds)):
                ground = shown & rasterize_on(area, marks.geometries[[mark]]) & ~(ruled_out & bool(verdicts[mark]))
                if ground.any():
                    marked[mark].append(under(clues, ground))
    if not marked:
        return None
    pixels = [_spread(torch.cat(parts), PIXELS_PER_MARK) for parts in marked.values()]
    rest = torch.cat(unmarked) if sum(map(len, unmarked)) else torch.cat(pixels)
    return Lesson(
        torch.stack(pixels), torch.tensor(verdicts[list(marked)].astype(np.float32)), _spread(rest, UNMARKED_PIXELS)
    )


def pack(lessons: Mapping[str, Lesson]) -> dict[str, Tensor]:
    return {
        f"{order:03}.{key}.{name}": values
        for order, (key, lesson) in enumerate(lessons.items())
        for name, values in vars(lesson).items()
    }


def unpack(tensors: Mapping[str, Tensor]) -> dict[str, Lesson]:
    """Oldest first."""
    stems = sorted({name.rpartition(".")[0] for name in tensors})
    return {
        stem.partition(".")[2]: Lesson(*(tensors[f"{stem}.{name}"].float() for name in Lesson.__annotations__))
        for stem in stems
    }


def _squares(grid: Grid) -> list[Grid]:
    size = TILE_PX - OVERLAP_PX
    return [
        row.part(left, 0, min(size, row.width - left), row.height)
        for row in grid.strips(size)
        for left in range(0, row.width, size)
    ]


def _spread(pixels: Tensor, count: int) -> Tensor:
    return pixels[torch.linspace(0, len(pixels) - 1, count).round().long()]
