"""Rectangles of whole pixels on one lattice, so that any two of them line up without resampling."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rasterio.crs import CRS
from rasterio.transform import Affine
from rasterio.windows import Window

Bounds = tuple[float, float, float, float]  # west, south, east, north


def utm_epsg(longitude: float, latitude: float) -> int:
    return (32600 if latitude >= 0 else 32700) + int((longitude + 180) % 360 // 6) + 1


@dataclass(frozen=True)
class Grid:
    """`left` and `top` count pixels east and south from the origin of a UTM zone."""

    epsg: int
    pixel_m: float
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def covering(cls, bounds: Bounds, epsg: int, pixel_m: float) -> "Grid":
        west, south, east, north = (edge / pixel_m for edge in bounds)
        left, top = math.floor(west), math.floor(-north)
        return cls(epsg, pixel_m, left, top, math.ceil(east) - left, math.ceil(-south) - top)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def transform(self) -> Affine:
        return Affine(self.pixel_m, 0, self.left * self.pixel_m, 0, -self.pixel_m, -self.top * self.pixel_m)

    @property
    def bounds(self) -> Bounds:
        west, north = self.left * self.pixel_m, -self.top * self.pixel_m
        return west, north - self.height * self.pixel_m, west + self.width * self.pixel_m, north

    @property
    def pixel_ha(self) -> float:
        return self.pixel_m**2 / 10_000

    @property
    def profile(self) -> dict[str, Any]:
        return {
            "crs": CRS.from_epsg(self.epsg),
            "transform": self.transform,
            "width": self.width,
            "height": self.height,
        }

    def part(self, left: int, top: int, width: int, height: int) -> "Grid":
        return replace(self, left=self.left + left, top=self.top + top, width=width, height=height)

    def grown(self, pixels: int) -> "Grid":
        return self.part(-pixels, -pixels, self.width + 2 * pixels, self.height + 2 * pixels)

    def snapped(self, multiple: int) -> "Grid":
        """The smallest grid around this one whose edges lie on multiples of `multiple` pixels."""
        left, top = self.left % multiple, self.top % multiple
        width, height = self.width + left, self.height + top
        return self.part(-left, -top, width + -width % multiple, height + -height % multiple)

    def overlap(self, other: "Grid") -> "Grid | None":
        left, top = max(self.left, other.left), max(self.top, other.top)
        width = min(self.left + self.width, other.left + other.width) - left
        height = min(self.top + self.height, other.top + other.height) - top
        return replace(self, left=left, top=top, width=width, height=height) if min(width, height) > 0 else None

    def window_in(self, outer: "Grid") -> Window:
        return Window(self.left - outer.left, self.top - outer.top, self.width, self.height)

    def slices_in(self, outer: "Grid") -> tuple[slice, slice]:
        top, left = self.top - outer.top, self.left - outer.left
        return slice(top, top + self.height), slice(left, left + self.width)

    def strips(self, rows: int) -> Iterator["Grid"]:
        return (self.part(0, top, self.width, min(rows, self.height - top)) for top in range(0, self.height, rows))
