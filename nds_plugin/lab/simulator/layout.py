"""What stays put all season: the outline, rows, headlands, waterways and surroundings."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.lab.simulator.canvas import Canvas, step


@dataclass(frozen=True)
class Layout:
    """The lie of one field. Each array is (rows, columns)."""

    row_angle: float
    along_m: Floats
    across_m: Floats
    inside: Mask
    edge_m: Floats  # distance to the nearest ground that is not field
    headlands: tuple[Floats, Floats]
    grass: Floats  # waterways and margins, 0 to 1
    waterway: Floats  # 0 to 1
    drowned: Floats  # ground with no crop at all, which no fertiliser will help
    bare: Floats  # that, bare margins and lanes

    def somewhere(self, canvas: Canvas, *, edge_within_m: float = np.inf) -> tuple[Floats, Floats]:
        """Metres along and across the rows from a random point of the field."""
        spot = canvas.rng.choice(np.flatnonzero(self.inside & (self.edge_m <= edge_within_m + self.nearest_edge_m)))
        return self.along_m - self.along_m.flat[spot], self.across_m - self.across_m.flat[spot]

    @property
    def between_headlands(self) -> Floats:
        """1 in the body of the field and 0 on its headlands."""
        return np.asarray(1 - np.maximum(*self.headlands))

    @property
    def nearest_edge_m(self) -> float:
        """The least `edge_m` within the field."""
        return float(self.edge_m[self.inside].min())


def draw_layout(canvas: Canvas) -> Layout:
    """A random field that fills most of the canvas."""
    square_on = canvas.rng.integers(4) * np.pi / 2 + canvas.rng.normal(0, 0.03)
    angle = float(square_on) if canvas.chance(0.6) else canvas.between(0, np.pi)
    along, across = canvas.axes(angle)
    start, end, left, right = (canvas.between(0.3, 0.6) * canvas.width_m for _ in range(4))
    to_start = along + start
    to_end = end - along
    inside = (np.minimum(to_start, to_end) > 0) & (across > -left) & (across < right) & ~_bites(canvas)
    waterway = _waterways(canvas)
    if canvas.chance(0.4):
        inside &= waterway < 0.5
    edge = (ndimage.distance_transform_edt(inside) * canvas.pixel_m).astype(np.float32)
    headland_m = canvas.between(12, 45)
    drowned = _drowned(canvas)
    return Layout(
        row_angle=angle,
        along_m=along,
        across_m=across,
        inside=inside,
        edge_m=edge,
        headlands=(step(headland_m - to_start, 1), step(headland_m - to_end, 1)),
        grass=np.maximum(waterway, _margin(canvas, edge)),
        waterway=waterway,
        drowned=drowned,
        bare=np.maximum(_margin(canvas, edge), drowned),
    )


def meander(canvas: Canvas) -> tuple[Floats, Floats]:
    """Distance from a wandering line, and a weight that fades out where the line ends."""
    along, across = canvas.axes(canvas.between(0, 2 * np.pi))
    course = canvas.wiggle(along, 90, 22) + canvas.wiggle(along, 25, 4) + canvas.between(-0.3, 0.3) * canvas.width_m
    return np.abs(across - course), step(along - canvas.between(-0.7, 0.2) * canvas.width_m, 20)


def _bites(canvas: Canvas) -> Mask:
    """Corners lost to a farmyard, a creek or a neighbour."""
    lost = np.zeros((canvas.size, canvas.size), bool)
    for _ in canvas.count(0, 2):
        along, across = canvas.axes(canvas.between(0, 2 * np.pi))
        depth = canvas.between(0.2, 0.45) * canvas.width_m
        if canvas.chance(0.5):
            lost |= along + canvas.wiggle(across, 45, 14) > depth
        else:
            lost |= (along > depth) & (np.abs(across) < canvas.between(20, 70))
    return lost


def _waterways(canvas: Canvas) -> Floats:
    grass = canvas.blank()
    if not canvas.chance(0.35):
        return grass
    for _ in canvas.count(1, 2):
        distance, reach = meander(canvas)
        grass = np.maximum(grass, step(canvas.between(3, 11) * reach - 1 - distance, 1))
    return grass


def _drowned(canvas: Canvas) -> Floats:
    if not canvas.chance(0.3):
        return canvas.blank()
    return step(canvas.rough_noise(canvas.between(20, 60)) - canvas.between(2.1, 2.9), 0.2)


def _margin(canvas: Canvas, edge_m: Floats) -> Floats:
    """A ragged strip inside the outline, since boundaries are seldom drawn on the last row."""
    width = canvas.between(-3, 4) + canvas.between(0.5, 3.5) * canvas.noise(120) + 0.5 * canvas.noise(8)
    return step(width - edge_m, 1)
