"""Overlapping tiles over a field, and the rolling strip that blends their answers without seams."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from nds_plugin.engine.arrays import Floats
from nds_plugin.engine.grid import Grid

TILE_PX = 512
OVERLAP_PX = 128


@dataclass(frozen=True)
class Tiling:
    """Equal tiles over `area`, row by row. All lengths are multiples of `multiple`, as the network needs."""

    area: Grid
    multiple: int
    tile_px: int = TILE_PX
    overlap_px: int = OVERLAP_PX

    @property
    def tiles(self) -> list[Grid]:
        (lefts, width), (tops, height) = self._spread(self.area.width), self._spread(self.area.height)
        return [self.area.part(left, top, width, height) for top in tops for left in lefts]

    def blend(self, answers: Iterable[tuple[Grid, Floats]]) -> Iterator[tuple[Grid, Floats]]:
        """Finished strips, top first, from tiles in order. Rows that no tile was given for are left out."""
        strip, sums = self.area.part(0, 0, self.area.width, 0), np.zeros((2, 0, self.area.width), np.float32)
        for top, row in groupby(answers, key=lambda answer: answer[0].top):
            finished = min(top - strip.top, strip.height)
            if finished:
                yield strip.part(0, 0, strip.width, finished), _mean(sums[:, :finished])
            sums = sums[:, finished:]
            for tile, values in row:
                strip = self.area.part(0, top - self.area.top, self.area.width, tile.height)
                if sums.shape[1] < tile.height:
                    sums = np.pad(sums, ((0, 0), (0, tile.height - sums.shape[1]), (0, 0)))
                weight = np.outer(self._taper(tile.height), self._taper(tile.width))
                sums[:, *tile.slices_in(strip)] += (values * weight, weight)
        if strip.height:
            yield strip, _mean(sums)

    def _spread(self, length: int) -> tuple[list[int], int]:
        """The fewest tiles that cover `length`, each no larger than that needs."""
        count = max(1, -(-(length - self.overlap_px) // (self.tile_px - self.overlap_px)))
        size = -(-(length + (count - 1) * self.overlap_px) // (count * self.multiple)) * self.multiple
        starts = np.linspace(0, (length - size) // self.multiple, count).astype(int) * self.multiple
        return starts.tolist(), size

    def _taper(self, length: int) -> Floats:
        """Near a tile's edge the network lacks context, so its say fades smoothly to nothing."""
        from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
        return np.asarray(np.minimum(from_edge / self.overlap_px, 1) ** 3, np.float32)


def _mean(sums: Floats) -> Floats:
    return np.asarray(sums[0] / np.where(sums[1] > 0, sums[1], np.nan))
