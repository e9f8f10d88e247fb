"""Small made-up flights, and reading them as the engine does, with no model."""

import numpy as np
from rasterio.transform import Affine

from nds_plugin.engine.geo.grid import Grid
from nds_plugin.engine.imagery.stack import stack_flights
from nds_plugin.jobs.requests import Flight
from nds_plugin.records.card import Card
from tests.fields import EPSG, NORTH, WEST, box, write_raster

CARD = Card("none", "nothing", "")
GREEN = (60, 115, 80)


def place(pixel_m=1, right_m=0, down_m=0):
    return {"crs": f"EPSG:{EPSG}", "transform": Affine(pixel_m, 0, WEST + right_m, 0, -pixel_m, NORTH - down_m)}


def canopy(colour=GREEN, size=300, seed=0):
    """Red, green and blue of a crop with some grain, as floats."""
    grain = np.random.default_rng(seed).normal(0, 0.03, (3, size, size))
    return np.array(colour)[:, None, None] * np.exp(grain)


def photo(path, colour=GREEN, size=300, seed=0, **profile):
    """An uncompressed 8-bit flight of 1 m pixels, whose size on disk does not depend on its colour."""
    return write_raster(path, canopy(colour, size, seed).round().astype(np.uint8), **(place() | profile))


def stacked(flight, cache, boundary=None):
    """The stack of one flight, or of one file."""
    flight = flight if isinstance(flight, Flight) else Flight((flight,))
    cache.mkdir(exist_ok=True)
    return stack_flights([flight], boundary, CARD, cache, lambda share: None)


def median_colour(stack):
    image, valid = stack.reduced[-1].read(stack.grid)
    return np.median(image[:, valid], axis=1)


def valid_at(stack, right_m, down_m):
    """Whether the latest flight is judged at this place."""
    _, valid = stack.read(Grid.covering(box(right_m, down_m, right_m + 1, down_m + 1).bounds, EPSG, CARD.pixel_m))
    return bool(valid[-1].all())


def has(result, kind):
    return any(notice.is_a(kind) for notice in result.notices)
