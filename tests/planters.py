"""What a planter logs in a field of 216 by 150 m."""

import numpy as np
import shapely

from tests.fields import EPSG, NORTH, WEST, reprojected

HEADING = "Longitude,Latitude,Variety,Applied rate"


def passes(width_m):
    """A point every 3 m along passes that run south, and the number of each one's pass."""
    numbers, down = (grid.ravel() for grid in np.meshgrid(np.arange(round(216 / width_m)), np.arange(1.5, 150, 3)))
    return shapely.points(WEST + (numbers + 0.5) * width_m, NORTH - down), numbers


def log_lines(row="{lon:.7f},{lat:.7f},{variety},{rate}"):
    """Two hybrids side by side, and a drive across both with the planter up."""
    points, numbers = passes(18)
    drive = shapely.points(WEST + np.arange(200), NORTH - 75)
    places = shapely.get_coordinates(reprojected([*points, *drive], EPSG, 4326))
    varieties = [*np.where(numbers < 4, "Früh", "Late"), *["Früh"] * len(drive)]
    rates = ["34000"] * len(points) + ["0.0"] * len(drive)
    cells = zip(places, varieties, rates, strict=True)
    return [row.format(lon=lon, lat=lat, west=-lon, variety=name, rate=rate) for (lon, lat), name, rate in cells]
