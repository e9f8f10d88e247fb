"""The uneven light of a mosaic: seams, glare, clouds and shadows, in log brightness."""

import numpy as np

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.lab.simulator.canvas import BLUE, RED, Canvas, step
from nds_plugin.lab.simulator.layout import Layout

DEEP_SHADOW = 0.3


def shading(canvas: Canvas) -> Floats:
    """The hue of a change of light, as measured on real fields: unlike stress, it moves blue too."""
    between = canvas.between
    red_edge = between(0.8, 1.1)
    return canvas.colour(between(0.75, 1.3), 1, between(0.6, 1.1), red_edge, red_edge * between(0.8, 1.05))


def _direct_sun(canvas: Canvas) -> Floats:
    """Shade is lit by the blue sky alone, so more or less sun changes blue least, as stress does, and red most."""
    hue = shading(canvas)
    hue[RED] = canvas.between(0.95, 1.3)
    hue[BLUE] = canvas.between(0.2, 0.9)
    return hue


class Light:
    """One season's light. Its flight lines, glare and lens carry over from date to date."""

    def __init__(self, canvas: Canvas, layout: Layout) -> None:
        self.canvas = canvas
        self.layout = layout
        self.line_angle = canvas.rng.integers(2) * np.pi / 2 if canvas.chance(0.7) else canvas.between(0, np.pi)
        self.seams_m = [canvas.between(-0.45, 0.45) * canvas.width_m for _ in canvas.count(0, 3)]
        # Flown at the same hour, every strip brightens towards the same side, so this look-alike lasts as stress does.
        glare_hue = _direct_sun(canvas) if canvas.chance(0.4) else shading(canvas)
        glare = canvas.log_between(0.04, 0.22) * (glare_hue + canvas.cast(0.15))
        self.glare = glare if canvas.chance(0.65) else 0 * glare
        self.glare_reach_m = canvas.log_between(12, 110) * (1 if canvas.chance(0.5) else -1)
        self.lens_tint = canvas.log_between(0.004, 0.045)  # the spread of colour from strip to strip, and across each
        self.drone_lines_m = canvas.between(15, 60) if canvas.chance(0.12) else None

    def of_flight(self) -> Floats:
        """The light on a new day, shaped (bands, rows, columns)."""
        canvas = self.canvas
        along, across = canvas.axes(self.line_angle + canvas.between(-0.06, 0.06))
        light = self._mosaic(along, across) + self._headland_sheen()
        if self.drone_lines_m:
            banding = np.sin(np.pi * across / self.drone_lines_m + canvas.between(0, 6)) + 0.6 * canvas.noise(30)
            light += canvas.log_between(0.01, 0.07) * banding * (shading(canvas) + canvas.cast(0.15))
        if canvas.chance(0.2):
            hue = _direct_sun(canvas) if canvas.chance(0.5) else shading(canvas)
            light += self._shard() * (float(canvas.rng.normal(0, 0.2)) * hue + canvas.cast(0.04))
        if canvas.chance(0.12):
            light -= self._tree_shadows() * canvas.between(0.3, 1) * _direct_sun(canvas)
        return light

    def _mosaic(self, along: Floats, across: Floats) -> Floats:
        """Strips with their own exposure, colour cast, vignetting and clouds, cut along jagged seams."""
        canvas = self.canvas
        strength = canvas.log_between(0.02, 0.16)
        cloudy = canvas.chance(0.3)
        light = self._strip(across, strength, cloudy=cloudy)
        for usual_m in self.seams_m:
            seam_m = usual_m + canvas.between(-25, 25) * (1 if canvas.chance(0.65) else 6)
            beyond = across - seam_m - canvas.wiggle(along, canvas.between(25, 120), canvas.between(1, 13))
            share = step(beyond, canvas.log_between(0.5, 4))
            light += share * (self._strip(beyond, strength, cloudy=cloudy) - light)
            sunny_side = share if self.glare_reach_m > 0 else 1 - share
            glare = (sunny_side - canvas.between(0, 0.5)) * np.exp(-np.abs(beyond / self.glare_reach_m))
            light += glare * (self.glare * canvas.between(0.5, 1.5) + canvas.cast(0.015))
        return light

    def _strip(self, from_seam_m: Floats, strength: float, *, cloudy: bool) -> Floats:
        canvas = self.canvas

        def shade() -> Floats:
            tint = canvas.cast(0.25 * strength + self.lens_tint)
            return float(canvas.rng.normal(0, strength)) * shading(canvas) + tint

        vignette = np.exp(-np.abs(from_seam_m) / canvas.between(25, 150))
        light = shade() + shade() * vignette + 0.5 * shade() * canvas.noise(canvas.between(90, 300))
        if cloudy and canvas.chance(0.7):
            cloud = canvas.noise(canvas.log_between(60, 260)) + 0.2 * canvas.noise(35)
            shadow = step(cloud - canvas.between(-1.5, 1.4), canvas.between(0.2, 1.2))
            depth = canvas.log_between(0.15, 1.5)
            light -= shadow * depth * (_direct_sun(canvas) if depth > DEEP_SHADOW else shading(canvas))
        return light

    def _shard(self) -> Floats:
        """A scrap of another photo that the mosaicking software left in."""
        canvas = self.canvas
        along, across = self.layout.somewhere(canvas)
        first = canvas.between(0, 2 * np.pi)
        sides = canvas.rng.integers(3, 5)
        angles = [first + 2 * np.pi * side / sides + canvas.between(-0.5, 0.5) for side in range(sides)]
        walls = [canvas.between(6, 40) - along * float(np.cos(a)) - across * float(np.sin(a)) for a in angles]
        return step(np.min(walls, axis=0), 0.7)

    def _tree_shadows(self) -> Floats:
        canvas = self.canvas
        along, across = self.layout.somewhere(canvas, edge_within_m=5)
        reach_m = canvas.between(5, 20) * (1 + 0.5 * canvas.noise(12))
        return step(reach_m - self.layout.edge_m, 1) * step(canvas.between(30, 200) - np.hypot(along, across), 5)

    def _headland_sheen(self) -> Floats:
        """Rows that run the other way catch the sun differently on every flight."""
        canvas = self.canvas
        sheen = float(canvas.rng.normal(0, 0.06)) * shading(canvas)
        return np.asarray(sum(headland * (sheen + canvas.cast(0.015)) for headland in self.layout.headlands))
