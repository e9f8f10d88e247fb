"""The flights of one invented field, with the truth about it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.imagery.indices import SPECTRUM
from nds_plugin.jobs.bands import Band
from nds_plugin.lab.simulator.camera import Camera
from nds_plugin.lab.simulator.canvas import Canvas, step
from nds_plugin.lab.simulator.crop import Crop
from nds_plugin.lab.simulator.layout import Layout, draw_layout
from nds_plugin.lab.simulator.stress import chance_of_outline, draw_outbreaks, total_level


@dataclass(frozen=True)
class Season:
    """What was photographed of one field, and what was true."""

    days: tuple[int, ...]  # of each flight, oldest first; the latest is day 0
    images: Floats  # (flights, bands, rows, columns): red, green and blue from 0 to 1, then any red edge and infrared
    valid: Mask  # (flights, rows, columns)
    stress: Floats  # (flights, horizons, rows, columns), from 0 to 1: the truth on each flight's day and after it
    field: Mask  # (rows, columns)

    @property
    def stressed(self) -> Mask:
        """Where most agronomists would outline stress, shaped as `stress` is."""
        return self.stress > 0.5

    @property
    def stressed_today(self) -> Mask:
        """(rows, columns): the stress on the day of the latest flight."""
        return np.asarray(self.stressed[-1, 0])

    def without(self, lacking: Sequence[Collection[Band]]) -> Season:
        """A season with infrared, as flown by cameras that lack some bands. Those are NaN, flight by flight."""
        is_lacking = np.array([[band in bands for band in SPECTRUM] for bands in lacking])
        return replace(self, images=np.where(is_lacking[..., None, None], np.nan, self.images))


def simulate(
    seed: int | Sequence[int],
    *,
    size: int,
    pixel_m: float,
    horizon_days: Sequence[int] = (0,),
    healthy: bool = False,
    flights: int = 3,
    with_infrared: bool = False,
) -> Season:
    """The season that `seed` gives, on a square of `size` pixels, with the truth `horizon_days` after each flight.

    Healthy fields always have variety blocks, their hardest look-alike.
    """
    canvas = Canvas(np.random.default_rng(seed), size, pixel_m, bands=5 if with_infrared else 3)
    layout = draw_layout(canvas)
    outbreaks = [] if healthy else draw_outbreaks(canvas, layout)
    crop = Crop(canvas, layout, outbreaks, with_blocks=healthy or canvas.chance(0.45))
    camera = Camera(canvas, layout)
    gaps = [round(canvas.log_between(5, 24)) for _ in range(flights - 1)]
    days = tuple(-sum(gaps[flight:]) for flight in range(flights))
    clipped = canvas.chance(0.85)
    surroundings = _surroundings(canvas, layout, crop.leaf)
    images = [camera.photograph(np.where(layout.inside, crop.colour(day), surroundings)) for day in days]
    valid = [camera.coverage() for _ in days]
    if clipped:
        valid = [coverage & layout.inside for coverage in valid]
    for flight in range(len(days) - 1):
        shift = np.round(canvas.rng.normal(0, canvas.log_between(0.3, 2.5), 2) / pixel_m).astype(int)
        images[flight] = np.roll(images[flight], shift.tolist(), axis=(1, 2))
    levels = np.array([[total_level(canvas, outbreaks, day + ahead) for ahead in horizon_days] for day in days])
    stress = chance_of_outline(canvas, levels) * layout.inside
    return Season(days, np.stack(images), np.stack(valid), stress, layout.inside)


def _surroundings(canvas: Canvas, layout: Layout, leaf: Floats) -> Floats:
    """Neighbouring crops, trees and a road, which show when a mosaic is not cut to the field."""
    other_side = step(layout.along_m + canvas.between(-150, 150), 1)
    colour = leaf + canvas.cast(0.2) + other_side * (canvas.cast(0.15) + canvas.between(-0.2, 0.5))
    colour += step(canvas.rough_noise(60) - 1, 0.1) * (0.3 * canvas.noise(5) - 0.4) + 0.05 * canvas.rough_noise(30)
    road = step(canvas.between(2, 6) - np.abs(np.abs(layout.across_m) - canvas.between(0.3, 0.6) * canvas.width_m), 1)
    return colour + road * (np.log(canvas.colour(0.6, 0.58, 0.55, 0.45, 0.3)) - colour)
