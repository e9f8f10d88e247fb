"""The crop's true colour on a given day, with every healthy thing that looks like stress."""

import numpy as np

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.imagery.colour import GAMMA
from nds_plugin.lab.simulator.canvas import BLUE, GREEN, Canvas, step
from nds_plugin.lab.simulator.layout import Layout
from nds_plugin.lab.simulator.spectra import draw_palette
from nds_plugin.lab.simulator.stress import Outbreak
from nds_plugin.lab.simulator.varieties import draw_blocks

MOST_STUNTING = 2.5  # any more leaves bare ground, which no fertiliser will help


class Crop:
    """One season's canopy and soil, with `outbreaks` of stress and perhaps blocks of other varieties."""

    def __init__(self, canvas: Canvas, layout: Layout, outbreaks: list[Outbreak], *, with_blocks: bool) -> None:
        self.canvas = canvas
        self.layout = layout
        self.outbreaks = outbreaks
        self.leaf = np.log(canvas.colour(0.23, 0.42, 0.27, 0.4, 0.4)) + canvas.cast(0.12)
        self.palette = draw_palette(canvas)
        self.loss_per_level = canvas.log_between(0.09, 0.22)  # level 1 is about 0.95 of sufficiency
        self.rendering = _rendering(canvas) * self.palette.slope[GREEN] * self.loss_per_level
        self.yellowing = self.palette.slope * self.loss_per_level + self.rendering  # of one level
        self.soil = self.leaf + self.palette.soil + _soil_tint(canvas)
        self.grass = self.leaf + _grass_tint(canvas)
        self.closing_day = canvas.between(-65, -12)
        self.blocks = draw_blocks(canvas, layout, self.yellowing) if with_blocks else []
        self.mottle = _mottle(canvas, layout) - _lushness(canvas, layout)
        self.plants = self._plant_pattern()
        self.thinness = self._thin_stand()
        self.ripening = self._ripening_day() if canvas.chance(0.07) else None

    def colour(self, day: float) -> Floats:
        """Log colour on a photo's tone scale, shaped (bands, rows, columns)."""
        canvas = self.canvas
        level = (self._level(day) + self.mottle * canvas.between(0.5, 1.3)) * canvas.between(0.8, 1.2)
        leaf = self.leaf + self.palette.paling(level * self.loss_per_level) * (1 + canvas.cast(0.1))
        leaf += np.minimum(level, 9) * self.rendering
        greyness = sum(outbreak.level(day) * outbreak.greying for outbreak in self.outbreaks)
        leaf[BLUE] += greyness * self.yellowing[GREEN]
        for block in self.blocks:
            share = block.share * self._uneven(block.patchiness)
            leaf += share * (block.tint * float(np.exp(block.drift_per_day * day)) + canvas.cast(0.012))
        if self.ripening is not None:
            leaf += step(day - self.ripening, 14) * canvas.colour(0.65, 0.25, 0.05, 0.1, -0.12)
        leaf += self.layout.grass * (self.grass + canvas.cast(0.05) + 0.06 * canvas.noise(9) - leaf)
        soil_share = self._soil_share(day)
        soil = self.soil + canvas.between(-0.15, 0.15) + 0.07 * canvas.noise(70)
        return np.asarray(np.log(np.exp(GAMMA * leaf) * (1 - soil_share) + np.exp(GAMMA * soil) * soil_share) / GAMMA)

    def _level(self, day: float) -> Floats:
        levels = (outbreak.level(day) * self._uneven(outbreak.patchiness) for outbreak in self.outbreaks)
        return sum(levels, self.canvas.blank())

    def _soil_share(self, day: float) -> Floats:
        return np.asarray(np.maximum(self._open_ground(day) * (1 - self.layout.grass), self.layout.bare))

    def _open_ground(self, day: float) -> Floats:
        late_days = sum(block.share * block.late_days for block in self.blocks)
        stunted = sum((outbreak.peak * outbreak.stunting for outbreak in self.outbreaks), self.canvas.blank())
        stunted = np.minimum(stunted, MOST_STUNTING) * self._uneven(0.3)
        growth = (day - self.closing_day - late_days) / 9 + 1.5 - self.thinness - stunted
        return np.asarray(1 / (1 + np.exp(growth)))

    def _uneven(self, patchiness: float) -> Floats:
        return np.asarray(np.maximum(1 + patchiness * self.plants, 0))

    def _plant_pattern(self) -> Floats:
        canvas = self.canvas
        return 0.7 * canvas.streaks(self.layout.row_angle, 20, 3) + 0.7 * canvas.noise(canvas.between(4, 10))

    def _thin_stand(self) -> Floats:
        """Poor emergence and wheel damage: soil shows early, then the canopy closes green."""
        canvas = self.canvas
        layout = self.layout
        thin = canvas.between(0.1, 0.5) * canvas.streaks(layout.row_angle, canvas.between(30, 150), 4)
        thin += canvas.between(0, 0.3) * canvas.streaks(layout.row_angle + np.pi / 2, 150, 12)
        thin += canvas.between(0.1, 0.5) * canvas.rough_noise(canvas.log_between(25, 120))
        thin += canvas.between(0, 5) * np.maximum(canvas.streaks(layout.row_angle, 14, 4) - 2.2, 0)
        thin += canvas.between(0, 3) * np.maximum(canvas.rough_noise(30) - 1.7, 0)
        thin += canvas.between(0, 1.8) * step(canvas.between(5, 30) - layout.edge_m, 8) * (1 + 0.6 * canvas.noise(35))
        if canvas.chance(0.2):  # tramlines
            from_line_m = np.abs(layout.across_m % canvas.between(12, 36) - 2)
            thin += canvas.between(0.5, 3) * step(1.2 - from_line_m, 1) * layout.between_headlands
        return thin + sum(canvas.between(-0.3, 1) * headland for headland in layout.headlands)

    def _ripening_day(self) -> Floats:
        canvas = self.canvas
        by_variety = sum(block.share * canvas.between(-8, 8) for block in self.blocks)
        return canvas.between(-4, 14) + 4 * canvas.rough_noise(130) + by_variety


def _rendering(canvas: Canvas) -> Floats:
    """What a photo's colour processing adds to paling, for each unit of green, to match real fields."""
    if canvas.bands > 3:
        return canvas.cast(0.05)
    return canvas.colour(canvas.between(-0.5, -0.05), 0, canvas.between(-0.22, 0), 0, 0)


def _soil_tint(canvas: Canvas) -> Floats:
    """PROSAIL's soil is grey, where most are brown or red."""
    return canvas.colour(canvas.between(0, 0.25), 0, canvas.between(-0.3, 0), 0.1, 0.1)


def _grass_tint(canvas: Canvas) -> Floats:
    between = canvas.between
    green = between(0.05, 0.5)
    return canvas.colour(green + between(-0.15, 0.35), green, between(-0.1, 0.3), between(0, 0.2), between(-0.15, 0.1))


def _mottle(canvas: Canvas, layout: Layout) -> Floats:
    """Lasting variation in levels of stress, too slight to treat."""
    patches = canvas.between(0.05, 0.25) * canvas.rough_noise(canvas.log_between(20, 90))
    passes = canvas.between(0.03, 0.25) * canvas.streaks(layout.row_angle, 400, canvas.log_between(3, 16))
    specks = canvas.between(0, 1.6) * np.clip(canvas.streaks(layout.row_angle, 11, 6) - 2, 0, 0.8)
    tracks = canvas.between(0, 0.5) * np.maximum(canvas.streaks(layout.row_angle + np.pi / 2, 200, 8) - 1, 0)
    return np.asarray(patches + passes + specks + tracks + canvas.between(0, 0.4) * canvas.noise(250))


def _lushness(canvas: Canvas, layout: Layout) -> Floats:
    """Levels of extra green, where passes overlapped or manure was heaped. The crop beside it is not short for that."""
    if not canvas.chance(0.2):
        return canvas.blank()
    along, across = layout.somewhere(canvas)
    if canvas.chance(0.5):
        shape = step(canvas.between(3, 20) - np.abs(across), 2)
        shape *= step(canvas.between(50, 400) - np.abs(along), 10)
    else:
        shape = step(canvas.log_between(10, 60) * (1 + 0.3 * canvas.rough_noise(40)) - np.hypot(along, across), 12)
    return canvas.between(0.5, 2) * shape
