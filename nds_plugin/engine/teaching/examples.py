"""What one field's marks say: the network's features under each mark, and on a sample of the rest of the field."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely
import torch
from torch import Tensor

from nds_plugin.engine.analysis.crop_index import crop_index, with_conditions
from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.vectors import Features, rasterize_on
from nds_plugin.engine.imagery.stack import ImageStack
from nds_plugin.engine.inference.inputs import part_reader
from nds_plugin.engine.inference.tiles import OVERLAP_PX, TILE_PX
from nds_plugin.engine.models.network import STRIDE, StressNet
from nds_plugin.jobs.requests import MAX_FLIGHTS
from nds_plugin.records.card import Card

PIXELS_PER_MARK = 200
UNMARKED_PIXELS = 5000
USUAL_SHARE = 0.002  # of a mark, in models of format 2, which did not store it
MARGIN_PX = OVERLAP_PX // 2  # of context round each square that is read


@dataclass(frozen=True)
class Examples:
    """The examples from one field. The names of its parts are those of the tensors in a taught model's file."""

    marked: Tensor  # (marks, pixels, features): as many for a small mark as for a large one
    verdicts: Tensor  # (marks,), 1 or 0
    unmarked: Tensor  # (pixels, features)
    shares: Tensor  # (marks,): the area of each, over that of the unmarked ground

    def keeping(self, marks: Tensor) -> Examples:
        """Only the marks for which `marks` is true, with all the unmarked ground."""
        return Examples(self.marked[marks], self.verdicts[marks], self.unmarked, self.shares[marks])


def untaught_logit(features: Tensor) -> Tensor:
    """The network's own answer for today, from (..., features)."""
    return features[..., 0]


def features_of(network: StressNet, colour: Floats, valid: Mask, days: list[int]) -> Tensor:
    """`StressNet.features` for one tile."""
    inputs = (torch.from_numpy(colour), torch.from_numpy(valid), torch.tensor(days))
    with torch.no_grad():
        return network.features(*(part.unsqueeze(0) for part in inputs)).squeeze(0)


def features_under(features: Tensor, ground: Mask, *, every: int = 1) -> Tensor:
    """(pixels, features) for one in `every` pixels of `ground`, which is twice as fine as `features`."""
    rows, columns = (torch.from_numpy(indices[::every] // 2) for indices in np.nonzero(ground))
    return features[rows, columns]


def read_examples(network: StressNet, card: Card, field: ImageStack, marks: Features) -> Examples | None:
    """The examples from the marks that lie on valid ground, or None if none does.

    Where marks overlap, ruling out wins, as it does in the zones.
    """
    verdicts = marks.columns["stress"]
    index = shapely.STRtree(marks.geometries)
    marked: dict[int, list[Tensor]] = defaultdict(list)
    unmarked = []
    every = 1 + field.grid.width * field.grid.height // (20 * UNMARKED_PIXELS)
    for season in field.parts:
        part = with_conditions(season, crop_index(season)).latest(MAX_FLIGHTS)
        read = part_reader(part, card)
        for core in _squares(part.grid.snapped(STRIDE)):
            area = core.grown(MARGIN_PX)
            colour, valid = read(area)
            shown = np.pad(valid[-1][core.slices_in(area)], MARGIN_PX)
            if not shown.any():
                continue
            features = features_of(network, colour, valid, part.days)
            ruled_out = rasterize_on(area, marks.geometries[verdicts == 0])
            unmarked.append(features_under(features, shown & ~rasterize_on(area, marks.geometries), every=every))
            for mark in index.query(shapely.box(*core.bounds)):
                ground = shown & rasterize_on(area, marks.geometries[[mark]])
                if verdicts[mark]:
                    ground &= ~ruled_out
                if ground.any():
                    marked[mark].append(features_under(features, ground))
    if not marked:
        return None
    pixels = [_evenly_spaced(torch.cat(parts), PIXELS_PER_MARK) for parts in marked.values()]
    rest = torch.cat(unmarked)
    areas = torch.tensor([float(sum(map(len, parts))) for parts in marked.values()])
    shares = areas / max(every * len(rest), float(areas.sum()))
    if not len(rest):  # the marks cover the whole field
        rest = torch.cat(pixels)
    return Examples(
        marked=torch.stack(pixels),
        verdicts=torch.tensor(verdicts[list(marked)].astype(np.float32)),
        unmarked=_evenly_spaced(rest, UNMARKED_PIXELS),
        shares=shares,
    )


def pack(by_field: Mapping[str, Examples]) -> dict[str, Tensor]:
    """Tensors for a model file, with names that keep the fields' order."""
    return {
        f"{order:03}.{key}.{name}": values
        for order, (key, examples) in enumerate(by_field.items())
        for name, values in vars(examples).items()
    }


def unpack(tensors: Mapping[str, Tensor]) -> dict[str, Examples]:
    """Undoes `pack`. The oldest field comes first."""
    by_field = {}
    for stem in sorted({name.rpartition(".")[0] for name in tensors}):
        _order, _, key = stem.partition(".")
        marked, verdicts, unmarked = (tensors[f"{stem}.{name}"].float() for name in ("marked", "verdicts", "unmarked"))
        shares = tensors.get(f"{stem}.shares", torch.full_like(verdicts, USUAL_SHARE)).float()
        by_field[key] = Examples(marked, verdicts, unmarked, shares)
    return by_field


def _squares(grid: Grid) -> list[Grid]:
    size = TILE_PX - OVERLAP_PX
    return [
        row.part(left, 0, min(size, row.width - left), row.height)
        for row in grid.strips(size)
        for left in range(0, row.width, size)
    ]


def _evenly_spaced(pixels: Tensor, count: int) -> Tensor:
    return pixels[torch.linspace(0, len(pixels) - 1, count).round().long()]
