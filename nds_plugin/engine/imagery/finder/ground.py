"""What the finder's network makes of the flights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.geo.labels import wide_parts
from nds_plugin.engine.geo.vectors import rasterize_on
from nds_plugin.engine.imagery.colour import DARKEST
from nds_plugin.engine.imagery.cover import crop_cover
from nds_plugin.engine.imagery.finder import network
from nds_plugin.engine.imagery.resample import Resampled

NOTABLE_GAP = 0.02  # of all that was flown
BLACK = 0.17  # of the median; such a shadow hides the ground, and does not show it to be no field
SHADOW_PX = 5
WATER_INFRARED = 0.85  # of red and of green, on a photo's tone scale; soil and plants give more than either


@dataclass(frozen=True)
class Ground:
    """The flown ground at the finder's pixel size."""

    grid: Grid
    valid: Mask
    colour: Floats  # log red, green and blue less their medians; 0 for a band that is missing
    farmland: Floats  # the probability that a pixel is part of a field, green or bare
    border: Floats  # and that it is on a field's border
    cover: Floats  # how much of it is living plants in the latest flight; NaN where that shows nothing


def survey(flights: Sequence[Resampled], flown: list[shapely.Geometry]) -> Ground:
    """Runs the network on the latest flight. Earlier ones fill its gaps within `flown`, as under cloud."""
    *earlier, latest = flights
    step = max(1, round(network.PIXEL_M / latest.grid.pixel_m))
    fine = latest.grid.snapped(step)
    placing = (side // step for side in (fine.left, fine.top, fine.width, fine.height))
    grid = Grid(fine.epsg, fine.pixel_m * step, *placing)
    image, valid = _read_coarse(latest, fine, step)
    colour = _log_colour(image, valid)
    valid &= ~wide_parts(np.nanmax(colour, axis=0) < np.log(BLACK), SHADOW_PX)
    cover = np.where(valid, crop_cover(image), np.nan)
    red, green, _, _, infrared = image
    is_water = infrared < WATER_INFRARED * np.fmin(red, green)
    inside = rasterize_on(grid, flown)
    for flight in reversed(earlier):
        gaps = inside & ~valid
        if gaps.sum() < NOTABLE_GAP * inside.sum():
            break
        image, shown = _read_coarse(flight, fine, step)
        colour[:, gaps] = _log_colour(image, shown)[:, gaps]
        valid |= gaps & shown
    farmland, border = network.predict(network.features(colour, valid))
    return Ground(grid, valid, np.nan_to_num(colour), farmland * (valid & ~is_water), border * valid, cover)


def _log_colour(image: Floats, valid: Mask) -> Floats:
    """With no visible band, the red edge stands in as a grey picture."""
    visible = image[[3, 3, 3]] if np.isnan(image[:3]).all() else image[:3]
    typical = np.median(visible[:, valid], axis=1) if valid.any() else np.ones(3)
    relative = visible / np.maximum(typical, 1e-9)[:, None, None]
    return np.asarray(np.log(relative.clip(min=DARKEST)))


def _read_coarse(flight: Resampled, fine: Grid, step: int) -> tuple[Floats, Mask]:
    images = []
    masks = []
    for strip in fine.strips(128 * step):
        image, valid = flight.read_spectrum(strip)
        count = _block_sums(valid.astype(np.float32), step)
        images.append(_block_sums(image, step) / np.maximum(count, 1))
        masks.append(2 * count >= step**2)
    return np.concatenate(images, axis=1), np.concatenate(masks)


def _block_sums(planes: Floats, step: int) -> Floats:
    offset = [planes[..., down::step, right::step] for down, right in np.ndindex(step, step)]
    return np.asarray(np.sum(offset, axis=0))
