"""Overlapping tiles over a field, and the rolling strip that blends their answers without seams."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.grid import Grid

TILE_PX = 864  # a square mile at 2 m is one tile, and so has no seams at all
OVERLAP_PX = 256  # the network looks over 100 pixels away, so with less a patch on a seam can change
HANDED_ROWS = 128


@dataclass(frozen=True)
class Tiling:
    """Equal tiles over `area`, row by row. All lengths are multiples of `multiple`, as the network needs."""

    area: Grid
    multiple: int
    tile_px: int = TILE_PX
    overlap_px: int = OVERLAP_PX

    @property
    def tiles(self) -> list[Grid]:
        """Every tile, from the top left."""
        lefts, width = self._spread(self.area.width)
        tops, height = self._spread(self.area.height)
        return [self.area.part(left, top, width, height) for top in tops for left in lefts]

    def blend(self, answers: Iterable[tuple[Grid, Floats]]) -> Iterator[tuple[Grid, Floats]]:
        """Finished strips, top first, from tiles in order. Rows that no tile was given for are left out."""
        _, width = self._spread(self.area.width)
        _, height = self._spread(self.area.height)
        weight = np.outer(self._taper(height), self._taper(width))
        sums = np.zeros((2, height, self.area.width), np.float32)  # of weighted answers, and of their weights
        strip = None
        for top, row in groupby(answers, key=lambda answer: answer[0].top):
            if strip:
                yield from _hand_over(sums, strip, min(top - strip.top, height))
            strip = self.area.part(0, top - self.area.top, self.area.width, height)
            for tile, values in row:
                sums[:, *tile.slices_in(strip)] += (values * weight, weight)
        if strip:
            yield from _hand_over(sums, strip, height)

    def _spread(self, length: int) -> tuple[list[int], int]:
        """The starts and the size of the fewest tiles that cover `length`, each no larger than that needs."""
        count = max(1, math.ceil((length - self.overlap_px) / (self.tile_px - self.overlap_px)))
        size = math.ceil((length + (count - 1) * self.overlap_px) / (count * self.multiple)) * self.multiple
        starts = np.linspace(0, (length - size) // self.multiple, count).astype(int) * self.multiple
        return starts.tolist(), size

    def _taper(self, length: int) -> Floats:
        """Near a tile's edge the network lacks context, so its weight fades steeply to next to nothing."""
        from_edge = np.minimum(np.arange(length), np.flip(np.arange(length))) + 0.5
        return np.asarray(np.clip(from_edge / self.overlap_px, 0.03, 1) ** 8, np.float32)


def _hand_over(sums: Floats, strip: Grid, rows: int) -> Iterator[tuple[Grid, Floats]]:
    """The means of the first `rows`, a few at a time; the other rows then move up."""
    for finished in strip.part(0, 0, strip.width, rows).strips(HANDED_ROWS):
        total, weight = sums[:, *finished.slices_in(strip)]
        yield finished, total / np.where(weight > 0, weight, np.nan)
    kept = strip.height - rows
    sums[:, :kept] = sums[:, rows:]
    sums[:, kept:] = 0
