"""Rectangles of whole pixels on one lattice, so that any two of them line up without resampling."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rasterio.crs import CRS
from rasterio.transform import Affine
from rasterio.windows import Window

type Bounds = tuple[float, float, float, float]  # west, south, east, north


def utm_epsg(longitude: float, latitude: float) -> int:
    """The EPSG code of the UTM zone that holds this place."""
    return (32600 if latitude >= 0 else 32700) + int((longitude + 180) % 360 // 6) + 1


def degrees_apart(first: tuple[float, float], second: tuple[float, float]) -> float:
    """The larger difference, of longitude or of latitude, between two places, the short way round the Earth."""
    east = (first[0] - second[0] + 180) % 360 - 180
    return max(abs(east), abs(first[1] - second[1]))


@dataclass(frozen=True)
class Grid:
    """A rectangle of pixels. `left` and `top` count pixels east and south from the origin of a UTM zone."""

    epsg: int
    pixel_m: float
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def covering(cls, bounds: Bounds, epsg: int, pixel_m: float) -> Grid:
        """The smallest grid that holds `bounds`."""
        west, south, east, north = (edge / pixel_m for edge in bounds)
        left = math.floor(west)
        top = math.floor(-north)
        return cls(epsg, pixel_m, left, top, math.ceil(east) - left, math.ceil(-south) - top)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.height, self.width

    @property
    def transform(self) -> Affine:
        """From columns and rows to metres."""
        return Affine(self.pixel_m, 0, self.left * self.pixel_m, 0, -self.pixel_m, -self.top * self.pixel_m)

    @property
    def bounds(self) -> Bounds:
        """West, south, east and north, in metres."""
        west = self.left * self.pixel_m
        north = -self.top * self.pixel_m
        return west, north - self.height * self.pixel_m, west + self.width * self.pixel_m, north

    @property
    def pixel_ha(self) -> float:
        """The area of one pixel."""
        return self.pixel_m**2 / 10_000

    @property
    def profile(self) -> dict[str, Any]:
        """What rasterio needs to write or warp a raster on this grid."""
        return {
            "crs": CRS.from_epsg(self.epsg),
            "transform": self.transform,
            "width": self.width,
            "height": self.height,
        }

    def part(self, left: int, top: int, width: int, height: int) -> Grid:
        """A rectangle placed from this one's corner. It may reach outside."""
        return replace(self, left=self.left + left, top=self.top + top, width=width, height=height)

    def grown(self, pixels: int) -> Grid:
        """With `pixels` more on every side."""
        return self.part(-pixels, -pixels, self.width + 2 * pixels, self.height + 2 * pixels)

    def snapped(self, multiple: int) -> Grid:
        """The smallest grid around this one whose edges lie on multiples of `multiple` pixels."""
        left = self.left % multiple
        top = self.top % multiple
        width = self.width + left
        height = self.height + top
        return self.part(-left, -top, width + -width % multiple, height + -height % multiple)

    def overlap(self, other: Grid) -> Grid | None:
        """The pixels that both grids hold, if any."""
        left = max(self.left, other.left)
        top = max(self.top, other.top)
        width = min(self.left + self.width, other.left + other.width) - left
        height = min(self.top + self.height, other.top + other.height) - top
        return replace(self, left=left, top=top, width=width, height=height) if min(width, height) > 0 else None

    def joined(self, other: Grid) -> Grid:
        """The smallest grid that holds both."""
        left = min(self.left, other.left)
        top = min(self.top, other.top)
        width = max(self.left + self.width, other.left + other.width) - left
        height = max(self.top + self.height, other.top + other.height) - top
        return replace(self, left=left, top=top, width=width, height=height)

    def window_in(self, outer: Grid) -> Window:
        """Where this grid lies in a raster on `outer`."""
        return Window(self.left - outer.left, self.top - outer.top, self.width, self.height)

    def slices_in(self, outer: Grid) -> tuple[slice, slice]:
        """The rows and columns of this grid in an array on `outer`."""
        top = self.top - outer.top
        left = self.left - outer.left
        return slice(top, top + self.height), slice(left, left + self.width)

    def strips(self, rows: int) -> Iterator[Grid]:
        """The grid from the top down, `rows` at a time."""
        return (self.part(0, top, self.width, min(rows, self.height - top)) for top in range(0, self.height, rows))
