"""Nutrient stress: how each outbreak deepens and spreads, lasts or fades.

Stress is a level. Ground above level 1 is what an agronomist would outline.
"""

from dataclasses import dataclass

import numpy as np

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.lab.simulator.canvas import Canvas
from nds_plugin.lab.simulator.causes import CAUSES, MACHINE_FAULTS, SMALL_CAUSES, Cause
from nds_plugin.lab.simulator.layout import Layout

GREY_SHARE = 0.25  # of small outbreaks: no variety has their shape, so they need not be told by hue


@dataclass(frozen=True)
class Outbreak:
    """One cause of stress, which grows along a logistic curve."""

    peak: Floats  # the level that it grows towards
    half_day: float  # when it is half way there
    pace_days: float  # below zero for one that fades
    patchiness: float  # how much it differs from plant to plant
    stunting: float  # canopy lost per level, which shows before the colour does
    greying: float  # how much more than usual it brightens blue, for each unit of green

    def level(self, day: float) -> Floats:
        """Its level on `day`, as (rows, columns)."""
        return self.peak / float(1 + np.exp((self.half_day - day) / self.pace_days))


def draw_outbreaks(canvas: Canvas, layout: Layout) -> list[Outbreak]:
    """A few causes of stress, timed around day 0, the latest flight."""
    causes = list(CAUSES)
    weights = np.array(list(CAUSES.values()))
    picks = canvas.rng.choice(len(causes), canvas.rng.integers(1, 6), p=weights / weights.sum())
    cropped = layout.inside * (1 - layout.grass) * (1 - layout.bare)
    chosen = [causes[pick] for pick in picks]
    return [_outbreak(canvas, cause, cause(canvas, layout) * cropped) for cause in chosen]


def total_level(canvas: Canvas, outbreaks: list[Outbreak], day: float) -> Floats:
    """The level of all the outbreaks together on `day`."""
    return sum((outbreak.level(day) for outbreak in outbreaks), canvas.blank())


def chance_of_outline(canvas: Canvas, level: Floats) -> Floats:
    """The share of agronomists who would outline each pixel: just over half at level 1, nine in ten at level 2.

    Learning this, and not a yes or no, is what grades the probabilities. The blur closes gaps and skips specks.
    """
    odds = (1.05 * level) ** 3
    return canvas.blur(odds / (1 + odds), 2)


def _outbreak(canvas: Canvas, cause: Cause, shape: Floats) -> Outbreak:
    machine_fault = cause in MACHINE_FAULTS
    is_grey = cause in SMALL_CAUSES and canvas.chance(GREY_SHARE)
    half_day, pace_days = _course(canvas)
    return Outbreak(
        peak=shape * canvas.log_between(1.6 if cause in SMALL_CAUSES else 2, 12),
        half_day=half_day,
        pace_days=pace_days,
        patchiness=canvas.between(0, 1) ** 3 * (0.25 if machine_fault else 0.6),
        stunting=0 if canvas.chance(0.6 if machine_fault else 0.35) else canvas.between(0.05, 0.45),
        greying=canvas.between(0.1, 0.4) if is_grey else 0,
    )


def _course(canvas: Canvas) -> tuple[float, float]:
    """An outbreak's `half_day` and `pace_days`."""
    match canvas.rng.choice(["growing", "sudden", "lasting", "fading"], p=[0.52, 0.3, 0.13, 0.05]):
        case "sudden":  # as after heavy rain: it shows on little but the latest flight
            return canvas.between(-11, -1), canvas.log_between(1, 5)
        case "lasting":
            return -200, 10
        case "fading":  # as after a side-dressing
            return canvas.between(-10, 20), -canvas.log_between(5, 15)
        case _:
            return canvas.between(-45, 16), canvas.log_between(6, 22)
