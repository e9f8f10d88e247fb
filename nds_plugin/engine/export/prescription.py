"""Zones checked for export: every one has a usable rate, in one unit, and no ground has two."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine.arrays import Floats, Mask
from nds_plugin.engine.prescription.rates import rates_by_class, zone_classes
from nds_plugin.engine.vectors import Features, Geometries, intersecting, polygonal, read_polygons
from nds_plugin.jobs import options, zoning
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import Names
from nds_plugin.jobs.units import PRODUCT_UNITS, Product, Unit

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
        grown = shapely.union_all(shapely.buffer(self.zones.geometries, OVERLAP_TOLERANCE_M, join_style="mitre"))
        field = grown.buffer(-OVERLAP_TOLERANCE_M, join_style="mitre").simplify(OVERLAP_TOLERANCE_M)
        return polygonal(Features(np.array([field]), self.zones.crs, {}).to_crs(4326).geometries[0])

    @property
    def labels(self) -> dict[str, str]:
        return {"unit": self.unit.name, "product": self.product.name, **vars(self.names)}


def rated(polygons: Geometries | list[shapely.Geometry], rates: Floats | list[float]) -> Features:
    """What a reader found in an export: polygons in WGS84, with rates in the prescription's unit."""
    return Features(np.array(polygons, object), CRS(4326), {"rate": np.array(rates, float)})


def read_prescription(path: Path, rates: Rates, names: Names) -> Prescription:
    """A zone's own rate is kept; `rates` fills in the rest."""
    zones = read_polygons(path).to_utm()
    classes = np.array(zone_classes(zones), object)
    rate = _filled_rates(zones, rates, path.name)
    _require_usable(rate, classes == zoning.NO_SPRAY, path.name)
    rates.require_meterable(np.unique(rate))
    _require_one_rate_per_place(zones, rate, path.name)
    plain = np.flatnonzero(np.isin(classes, (zoning.HEALTHY, zoning.UNSEEN)))
    if rates.stress or not plain.size:
        base_rate = rates.as_product(rates.base)
    else:
        base_rate = rate[plain[shapely.area(zones.geometries[plain]).argmax()]]
    checked = Features(zones.geometries, zones.crs, {"rate": rate, "class": classes})
    return Prescription(checked, _unit(zones, rates, path.name), _product(zones, rates, path.name), base_rate, names)


def _filled_rates(zones: Features, rates: Rates, name: str) -> Floats:
    if "rate" not in zones.columns:
        raise NdsError(f"{name} has no column named 'rate': add one, or rename the column that holds the rates.")
    try:
        own = np.array([np.nan if value in (None, "") else float(value) for value in zones.columns["rate"].tolist()])
    except (TypeError, ValueError):
        raise NdsError(f"The rates in {name} are not all plain numbers: write them like 120 or 12.5.") from None
    given = rates_by_class(zones, rates)
    if rates.stress and not np.isnan(own).any() and not np.array_equal(own, given):
        raise NdsError(f"Every zone in {name} has a rate of its own: clear those, or give no other rate.")
    return np.where(np.isnan(own), given, own)


def _require_usable(rate: Floats, no_spray: Mask, name: str) -> None:
    if missing := np.isnan(rate).sum():
        raise NdsError(f"{missing} of the {len(rate)} zones in {name} have no rate: give each class a rate and unit.")
    for value in np.unique(rate[rate != 0]):
        if not options.RATE.minimum <= value <= options.RATE.maximum:
            raise NdsError(f"A zone in {name} has the rate {value:g}, which cannot be applied: correct it.")
    if not rate.any():
        raise NdsError(f"Every zone in {name} has the rate 0, so there is nothing to apply.")
    if rate[no_spray].any():
        raise NdsError(f"A no-spray zone in {name} has the rate {rate[no_spray].max():g}: set it back to 0.")


def _require_one_rate_per_place(zones: Features, rate: Floats, name: str) -> None:
    cores = shapely.buffer(zones.geometries, -OVERLAP_TOLERANCE_M, join_style="mitre")
    first, second = intersecting(cores, cores)
    if (clashes := np.flatnonzero(first < second)).size:
        one, other = rate[first[clashes[0]]], rate[second[clashes[0]]]
        raise NdsError(f"Two zones in {name} overlap, at rates {one:g} and {other:g}: cut one out of the other.")


def _stored(zones: Features, column: str) -> set[Any]:
    return {value for value in zones.columns.get(column, ()) if value and value == value}  # NaN is not itself


def _unit(zones: Features, rates: Rates, name: str) -> Unit:
    units = {options.choice(f"The unit in {name}", str(unit), PRODUCT_UNITS) for unit in _stored(zones, "unit")}
    given = rates.product_unit
    if len(units) > 1:
        raise NdsError(f"{name} mixes the units {' and '.join(sorted(units))}: give every zone the same one.")
    if units and given and (given.name not in units or (rates.unit != given.name and not rates.stress)):
        raise NdsError(f"The rates in {name} are in {units.pop()}, not {rates.unit}: use that unit, or zone again.")
    if given and rates.unit != given.name and not units and _stored(zones, "rate"):
        raise NdsError(f"Some zones in {name} have their own rate, which may be product or nitrogen: use {given.name}.")
    if unit := given or PRODUCT_UNITS.get(next(iter(units), "")):
        return unit
    raise NdsError(f"{name} does not give the unit of its rates: choose one of {', '.join(PRODUCT_UNITS)}.")


def _product(zones: Features, rates: Rates, name: str) -> Product:
    products = {Product.named(str(text)).name for text in _stored(zones, "product")} | {rates.product.name} - {""}
    if len(products) > 1:
        raise NdsError(f"{name} would mix the products {' and '.join(sorted(products))}: one map is for one product.")
    nitrogen, density = (next(map(float, _stored(zones, column)), None) for column in ("n_percent", "kg_per_l"))
    given = rates.product
    return Product.named(next(iter(products), ""), given.nitrogen_percent or nitrogen, given.density_kg_l or density)
