"""Blocks of another variety or planting date, the look-alike that lasts as stress does."""

from dataclasses import dataclass, replace

import numpy as np

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.lab.simulator.canvas import GREEN, Canvas, step
from nds_plugin.lab.simulator.layout import Layout

STRESS_COLOURED_SHARE = 0.15  # of fields with varieties


@dataclass(frozen=True)
class Block:
    """Another variety or planting date: healthy, but a different colour all season."""

    share: Floats
    tint: Floats
    drift_per_day: float
    late_days: float
    patchiness: float  # as for stress, or texture alone would tell the two apart, as it does not in real fields


def draw_blocks(canvas: Canvas, layout: Layout, yellowing: Floats) -> list[Block]:
    """The varieties of one field, in which stress has the hue of `yellowing`."""
    hue = _variety_hue(canvas, yellowing)

    def block(share: Floats, strength: float) -> Block:
        tint = (hue + canvas.cast(0.1)) * float(canvas.rng.normal(0, strength))
        return Block(
            share=share,
            tint=tint,
            drift_per_day=canvas.between(-0.01, 0.03),
            late_days=float(canvas.rng.normal(0, 30 * strength)),
            patchiness=0.35 * canvas.between(0, 1) ** 2,
        )

    strength = canvas.log_between(0.04, 0.16)
    main_body = layout.between_headlands if canvas.chance(0.5) else 1
    shares = _bands(canvas, layout.across_m if canvas.chance(0.8) else layout.along_m)
    if canvas.chance(0.2):  # a replanted corner, or seed that ran out mid-field
        along, across = layout.somewhere(canvas)
        shares.append(step(canvas.between(90, 250) - np.abs(along), 1) * step(canvas.between(50, 150) - abs(across), 1))
    blocks = [block(share * main_body, strength) for share in shares]
    if canvas.chance(0.15):  # one was planted weeks later, so it is bare at first, and then fresh and bright
        late = canvas.rng.integers(len(blocks))
        blocks[late] = replace(blocks[late], late_days=canvas.between(10, 35))
    if canvas.chance(0.25):  # a planter with two varieties in its boxes
        blocks.append(block(step(np.sin(layout.across_m / canvas.between(2, 8)), 0.3) * main_body, 0.05))
    if canvas.chance(0.2):  # the headlands were planted last
        blocks.append(block(1 - layout.between_headlands, 0.6 * strength))
    return blocks


def _bands(canvas: Canvas, across_m: Floats) -> list[Floats]:
    """Blocks side by side, 50 to 300 m wide."""
    bands: list[Floats] = []
    start = -canvas.between(0.7, 1) * canvas.width_m
    softness = canvas.log_between(0.7, 3)
    while start < 0.7 * canvas.width_m:
        width = canvas.log_between(50, 300)
        bands.append(step(across_m - start, softness) - step(across_m - start - width, softness))
        start += width
    return bands


def _variety_hue(canvas: Canvas, yellowing: Floats) -> Floats:
    """Most varieties differ in the set and sheen of their leaves, which also moves blue and infrared."""
    if canvas.chance(STRESS_COLOURED_SHARE):
        return np.asarray(0.55 * (yellowing / yellowing[GREEN] + canvas.cast(0.15)))
    infrared = canvas.between(0.3, 1)
    red_edge = infrared + canvas.between(0, 0.3) * (1 - infrared)
    return canvas.colour(canvas.between(0.6, 1.7), 1, canvas.between(0.5, 1.2), red_edge, infrared)
