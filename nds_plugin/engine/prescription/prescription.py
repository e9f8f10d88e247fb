"""Zones with their rates, checked and ready for any format."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.agronomy.products import Product
from nds_plugin.agronomy.totals import RateArea, Totals
from nds_plugin.agronomy.units import Unit
from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.vectors import Features, Geometries
from nds_plugin.jobs import zoning
from nds_plugin.jobs.requests import Names

OVERLAP_TOLERANCE_M = 0.05


@dataclass(frozen=True)
class Prescription:
    """One product, and how much of it each zone gets."""

    zones: Features  # in UTM, with the columns rate and class
    unit: Unit
    product: Product
    base_rate: float  # also for when the machine has lost its position
    names: Names

    @property
    def rates(self) -> Floats:
        """Of each zone, in `unit`."""
        return self.zones.columns["rate"]

    @property
    def is_treated(self) -> Mask:
        """Which zones get any product."""
        return self.rates > 0

    @cached_property
    def is_stress(self) -> Mask:
        """Which zones are of any class of stress."""
        return np.array([name.startswith(zoning.STRESS) for name in self.zones.columns["class"]], bool)

    def is_of(self, *classes: str) -> Mask:
        """Which zones are of any of `classes`."""
        return np.isin(self.zones.columns["class"], classes)

    def ground(self, chosen: Mask) -> shapely.Geometry:
        """The chosen zones as one shape."""
        return shapely.union_all(self.zones.geometries[chosen])

    def hectares(self, chosen: Mask) -> float:
        """The area of the chosen zones."""
        return float(shapely.area(self.zones.geometries[chosen]).sum()) / 10_000

    @property
    def no_spray(self) -> Geometries:
        """The zones within a setback."""
        return np.asarray(self.zones.geometries[self.is_of(zoning.NO_SPRAY)])

    @cached_property
    def polygons(self) -> Features:
        """Single, valid polygons in WGS84, with their rates."""
        zones = self.zones.to_wgs84()
        polygons, rows = shapely.get_parts(zones.geometries, return_index=True)
        return Features(polygons, zones.crs, {"rate": zones.columns["rate"][rows]})

    @cached_property
    def outline(self) -> shapely.Geometry:
        """Of the whole field, in WGS84. Hairline gaps between zones are closed."""
        grown = shapely.union_all(self.zones.geometries).buffer(OVERLAP_TOLERANCE_M, join_style="mitre")
        field = grown.buffer(-OVERLAP_TOLERANCE_M, join_style="mitre").simplify(OVERLAP_TOLERANCE_M)
        return Features(np.array([field]), self.zones.crs, {}).to_wgs84().geometries[0]

    @property
    def labels(self) -> dict[str, str]:
        """The text that goes with every polygon."""
        return {"unit": self.unit.name, "product": self.product.name, **vars(self.names)}

    def with_own_rates(self, found: Features) -> Features:
        """Polygons that were read back, each with the nearest of our rates, which undoes a format's rounding."""
        known = np.unique(self.rates)
        nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, found.columns["rate"])]
        return Features(found.geometries, found.crs, {"rate": nearest * (found.columns["rate"] > 0)})

    def add_up(self, applied: Features) -> Totals:
        """Of polygons with our rates. What gets nothing is the rest of the field, as a grid also holds 0 outside."""
        treated = applied.take(applied.columns["rate"] > 0)
        rates, rows = np.unique(treated.columns["rate"], return_inverse=True)
        area_ha = np.bincount(rows, shapely.area(treated.geometries)) / 10_000
        areas = list(map(RateArea, rates[::-1].tolist(), area_ha[::-1].tolist(), strict=True))
        if not self.is_treated.all():
            field_ha = shapely.area(self.zones.geometries).sum() / 10_000
            areas.append(RateArea(0, max(0, float(field_ha - area_ha.sum()))))
        return Totals(tuple(areas), self.unit.name, self.product, self.hectares(self.is_of(zoning.NO_SPRAY)))


def rated(polygons: Geometries | list[shapely.Geometry], rates: Floats | list[float]) -> Features:
    """What a reader found in an export: polygons in WGS84, with rates in the prescription's unit."""
    return Features(np.array(polygons, object), CRS(4326), {"rate": np.array(rates, float)})
