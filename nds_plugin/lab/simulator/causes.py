"""The shapes that the causes of nutrient stress leave on a field, each from 0 to about 1."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.lab.simulator.canvas import Canvas, step
from nds_plugin.lab.simulator.layout import Layout, meander

type Cause = Callable[[Canvas, Layout], Floats]


def _strip(canvas: Canvas, along: Floats, across: Floats, width_m: float, length_m: float) -> Floats:
    sides = step(width_m / 2 - np.abs(across), canvas.log_between(0.7, 3))
    return sides * step(length_m / 2 - np.abs(along), canvas.log_between(1.5, 20))


def _skipped_pass(canvas: Canvas, layout: Layout) -> Floats:
    along, across = layout.somewhere(canvas)
    if canvas.chance(0.15):
        along, across = across, along
    width = canvas.log_between(7, 42)
    length = canvas.log_between(80, 1500)
    shape = _strip(canvas, along, across, width, length)
    where = canvas.between(-0.5, 0.5) * min(length, 200)
    for _ in canvas.count(0, 4 if canvas.chance(0.5) else 0):  # the tank ran dry during the neighbouring passes too
        beside = across + width * canvas.between(-0.9, 0.9)
        shifted = along + where + canvas.between(-35, 35)
        shape = np.maximum(shape, _strip(canvas, shifted, beside, width * 0.7, canvas.between(30, 130)))
    stops_at_headland = layout.between_headlands if canvas.chance(0.7) else 1
    return np.asarray(shape * stops_at_headland * (1 + canvas.between(0, 0.15) * canvas.noise(60)))


def _blocked_rows(canvas: Canvas, layout: Layout) -> Floats:
    """One nozzle or knife, so the line comes back with every pass."""
    along, across = layout.somewhere(canvas)
    boom = canvas.between(12, 40)
    passes = int(canvas.rng.integers(1, 6))
    nearest = across - boom * np.clip(np.round(across / boom), 0, passes - 1)
    lines = _strip(canvas, along, nearest, canvas.between(2.5, 7), canvas.log_between(50, 500))
    return np.asarray(lines * np.clip(0.9 + 0.3 * canvas.noise(40), 0, None))


def _blob(canvas: Canvas, along: Floats, across: Floats, radius_m: float) -> Floats:
    stretch = canvas.log_between(0.6, 1.8)
    distance = np.hypot(along / stretch, across * stretch) / radius_m
    ragged = distance + canvas.between(0, 0.3) * canvas.rough_noise(max(radius_m, 10))
    return step(1 - ragged, canvas.log_between(min(3 / radius_m, 0.3), 0.7))


def _hollows(canvas: Canvas, layout: Layout) -> Floats:
    blobs = [_blob(canvas, *layout.somewhere(canvas), canvas.log_between(6, 50)) for _ in canvas.count(1, 3)]
    return np.asarray(np.max(blobs, axis=0))


def _edges(canvas: Canvas, layout: Layout) -> Floats:
    """Compacted turns, and margins that the applicator did not reach."""
    shape = canvas.blank()
    for _ in canvas.count(1, 6):
        along, across = layout.somewhere(canvas, edge_within_m=15)
        near = canvas.between(-10, 12)
        depth = canvas.log_between(6, 35)
        inward = layout.edge_m + canvas.between(0.5, 4) * canvas.noise(14)
        band = step(inward - near, 2) * step(max(near, 0) + depth - inward, canvas.between(1.5, 9))
        reach = canvas.log_between(7, 110)
        shape = np.maximum(shape, band * step(reach - np.hypot(along, across), reach * canvas.between(0.1, 0.6)))
    return shape


def _drainage(canvas: Canvas, layout: Layout) -> Floats:
    distance, reach = meander(canvas)
    width = canvas.between(4, 12) * np.clip(0.8 + 0.5 * canvas.rough_noise(45), 0.05, None)
    return np.asarray(np.exp(-(np.minimum(distance / width, 6) ** 2)) * reach * step(canvas.noise(70) + 0.3, 0.6))


def _poor_soil(canvas: Canvas, layout: Layout) -> Floats:
    pattern = canvas.rough_noise(canvas.log_between(25, 90))
    pattern = pattern + canvas.between(0, 0.5) * canvas.streaks(layout.row_angle, 60, 6) + 0.5 * canvas.noise(200)
    share = canvas.log_between(0.01, 0.22)
    return step(pattern - float(np.quantile(pattern[::4, ::4], 1 - share)), canvas.between(0.25, 0.8))


def _wide_patch(canvas: Canvas, layout: Layout) -> Floats:
    """A whole hollow or soil type, up to 320 m across."""
    shape = _blob(canvas, *layout.somewhere(canvas), canvas.between(45, 160))
    return np.asarray(shape * np.clip(1 + canvas.between(0, 0.25) * canvas.rough_noise(50), 0.3, None))


def _missed_block(canvas: Canvas, layout: Layout) -> Floats:
    """Several passes side by side that got too little."""
    along, across = layout.somewhere(canvas)
    shape = _strip(canvas, along, across, canvas.between(40, 130), canvas.log_between(150, 900))
    return np.asarray(shape * (1 + canvas.between(0, 0.2) * canvas.noise(60)))


def _blotches(canvas: Canvas, layout: Layout) -> Floats:
    """Nitrogen lost in a wet spring, from up to two thirds of the field."""
    pattern = canvas.rough_noise(canvas.log_between(35, 140))
    share = canvas.between(0.2, 0.68)
    return step(pattern - float(np.quantile(pattern[layout.inside], 1 - share)), canvas.log_between(0.1, 0.7))


def _rills(canvas: Canvas, layout: Layout) -> Floats:
    """Thin, branching lines where water runs off."""
    width_m = canvas.between(1.8, 5)
    terrain = canvas.noise(canvas.between(70, 180)) + 0.25 * canvas.noise(30)
    slope = np.hypot(*np.gradient(terrain, canvas.pixel_m)) + 1e-3
    lines = np.exp(-(np.minimum(np.abs(terrain) / slope / width_m, 6) ** 2))
    return np.asarray(lines * step(canvas.noise(110) - canvas.between(-0.2, 0.9), 0.5))


def _spots(canvas: Canvas, layout: Layout) -> Floats:
    """Many small patches, gathered where the ground is wet or trampled, or along an old track."""
    if canvas.chance(0.25):
        distance, reach = meander(canvas)
        haunt: Floats = step(canvas.between(4, 15) - distance, 4) * reach
    elif canvas.chance(0.5):
        haunt = step(canvas.between(15, 50) - layout.edge_m, 15) * step(canvas.noise(120), 0.5)
    else:
        haunt = step(canvas.noise(canvas.between(60, 200)) - canvas.between(0, 1.2), 0.5)
    width_m = canvas.log_between(5, 16)
    pattern = canvas.streaks(layout.row_angle, width_m * canvas.log_between(1, 4), width_m)
    return step(pattern + 2 * haunt - canvas.between(2.6, 3.6), 0.5) * haunt


def _banks(canvas: Canvas, layout: Layout) -> Floats:
    """The wet ground beside a waterway or a drowned spot."""
    no_crop = (layout.waterway > 0.5) | (layout.drowned > 0.5)
    if not no_crop.any():
        return _spots(canvas, layout)
    distance_m = (ndimage.distance_transform_edt(~no_crop) * canvas.pixel_m).astype(np.float32)
    reach_m = canvas.between(4, 16) * (canvas.between(0, 1) + canvas.rough_noise(canvas.between(20, 60)))
    return step(reach_m - distance_m, canvas.between(2, 8))


CAUSES: dict[Cause, float] = {
    _skipped_pass: 3.5,
    _blocked_rows: 1,
    _hollows: 3,
    _edges: 4,
    _drainage: 1,
    _poor_soil: 1.5,
    _rills: 2,
    _spots: 3,
    _banks: 1.5,
    _wide_patch: 2,
    _missed_block: 0.6,
    _blotches: 1.4,
}
SMALL_CAUSES = (_blocked_rows, _hollows, _edges, _drainage, _rills, _spots, _banks)
MACHINE_FAULTS = (_skipped_pass, _blocked_rows, _missed_block)
