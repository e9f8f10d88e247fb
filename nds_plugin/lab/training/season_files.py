"""A simulated season as the files that a user would have."""

import datetime
from pathlib import Path

import numpy as np

from nds_plugin.engine.geo.arrays import Integers
from nds_plugin.engine.imagery.colour import typical_colour
from nds_plugin.engine.sample import invented_grid, write_boundary, write_flight, write_label
from nds_plugin.lab.simulator.season import Season

LATEST_FLIGHT = datetime.date(2026, 7, 14)
_CANOPY = np.array([0.25, 0.44, 0.27])  # the model is blind to a colour cast, but people and the quality checks are not


def write_season(season: Season, pixel_m: float, folder: Path) -> list[str]:
    """Writes dated RGBA flights, the boundary and the last day's truth. Returns the flights' names, oldest first."""
    grid = invented_grid(season.field.shape, pixel_m)
    names = [f"{date}.tif" for date in flight_dates(season)]
    for name, photo, valid in zip(names, photos(season), season.valid, strict=True):
        write_flight(photo, valid, grid, folder / name)
    write_label(season.stressed_today, season.field, grid, folder)
    write_boundary(season.field, grid, folder)
    return names


def flight_dates(season: Season) -> list[datetime.date]:
    """An invented date for each flight, oldest first."""
    return [LATEST_FLIGHT + datetime.timedelta(day) for day in season.days]


def photos(season: Season) -> list[Integers]:
    """Each flight as (3, rows, columns) bytes, balanced to the green of an ordinary crop."""
    balanced = []
    for image, valid in zip(season.images, season.valid, strict=True):
        gain = _CANOPY / typical_colour(image, valid & season.field)
        brightness = (image * gain[:, None, None]).clip(0, 1)
        balanced.append((255 * brightness).round().astype(np.uint8))
    return balanced
