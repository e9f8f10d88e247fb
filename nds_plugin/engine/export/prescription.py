"""Zones with their rates, checked and ready for any format."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.agronomy.units import Product, Unit
from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.vectors import Features, Geometries, polygonal, reproject
from nds_plugin.jobs import zoning
from nds_plugin.jobs.requests import Names

OVERLAP_TOLERANCE_M = 0.05


@dataclass(frozen=True)
class Prescription:
    zones: Features  # in UTM, with the columns rate and class
    unit: Unit
    product: Product
    base_rate: float  # also for when the machine has lost its position
    names: Names

    @property
    def rates(self) -> Floats:
        return self.zones.columns["rate"]

    @property
    def no_spray(self) -> Geometries:
        return self.zones.take(self.zones.columns["class"] == zoning.NO_SPRAY).geometries

    @cached_property
    def polygons(self) -> Features:
        """Single, valid polygons in WGS84, with their rates."""
        zones = self.zones.to_crs(4326).areas()
        polygons, rows = shapely.get_parts(zones.geometries, return_index=True)
        return Features(polygons, zones.crs, {"rate": zones.columns["rate"][rows]})

    @cached_property
    def outline(self) -> shapely.Geometry:
        """Of the whole field, in WGS84. Hairline gaps between zones are closed."""
        grown = shapely.union_all(self.zones.geometries).buffer(OVERLAP_TOLERANCE_M, join_style="mitre")
        field = grown.buffer(-OVERLAP_TOLERANCE_M, join_style="mitre").simplify(OVERLAP_TOLERANCE_M)
        return polygonal(reproject(np.array([field]), self.zones.crs, 4326)[0])

    @property
    def labels(self) -> dict[str, str]:
        return {"unit": self.unit.name, "product": self.product.name, **vars(self.names)}


def rated(polygons: Geometries | list[shapely.Geometry], rates: Floats | list[float]) -> Features:
    """What a reader found in an export: polygons in WGS84, with rates in the prescription's unit."""
    return Features(np.array(polygons, object), CRS(4326), {"rate": np.array(rates, float)})
