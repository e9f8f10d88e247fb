"""Reads zones for export, ours or anyone's: each must have a usable rate, in one unit, and no ground two."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from nds_plugin.agronomy.units import NITROGEN_UNITS, PRODUCT_UNITS, UNITS, Product, Unit
from nds_plugin.engine.export.prescription import OVERLAP_TOLERANCE_M, Prescription
from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.vectors import Features, intersecting, read_polygons
from nds_plugin.engine.prescription.rates import rates_by_class, zone_classes
from nds_plugin.jobs import options, zoning
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import Names


def read_prescription(path: Path, rates: Rates, names: Names) -> Prescription:
    """A zone's own rate is kept; `rates` fills in the rest."""
    zones = read_polygons(path).to_utm()
    classes = np.array(zone_classes(zones), object)
    plain = np.isin(classes, (zoning.HEALTHY, zoning.UNSEEN))
    rate = _filled_rates(zones, plain, rates, path.name)
    _require_usable(rate, np.isin(classes, (zoning.NO_SPRAY, zoning.CHECK)), path.name)
    rates.require_meterable(np.unique(rate))
    _require_one_rate_per_place(zones, rate, path.name)
    if plain.any() and (rates.base is None or not rates.stress):
        base_rate = rate[plain][shapely.area(zones.geometries[plain]).argmax()]
    else:
        base_rate = rates.as_product(rates.base or 0)
    checked = Features(zones.geometries, zones.crs, {"rate": rate, "class": classes})
    return Prescription(checked, _unit(zones, rates, path.name), _product(zones, rates, path.name), base_rate, names)


def _filled_rates(zones: Features, plain: Mask, rates: Rates, name: str) -> Floats:
    own, given = _own_rates(zones, name), rates_by_class(zones, rates)
    keeps_own_base = plain & (rates.base is None and (own[plain] > 0).any())
    given[keeps_own_base] = np.nan  # a blank there is not 0, when the zones beside it have a base rate
    if rates.stress and not np.isnan(own).any() and (own != given)[~keeps_own_base].any():
        raise NdsError(f"Every zone in {name} has a rate of its own: clear those, or give no other rate.")
    return np.where(np.isnan(own), given, own)


def _own_rates(zones: Features, name: str) -> Floats:
    if "rate" not in zones.columns:
        raise NdsError(f"{name} has no column named 'rate': add one, or rename the column that holds the rates.")
    try:
        return np.array([np.nan if value in (None, "") else float(value) for value in zones.columns["rate"].tolist()])
    except (TypeError, ValueError):
        raise NdsError(f"The rates in {name} are not all plain numbers: write them like 120 or 12.5.") from None


def _require_usable(rate: Floats, untreated: Mask, name: str) -> None:
    if missing := np.isnan(rate).sum():
        raise NdsError(
            f"{missing} of the {len(rate)} zones in {name} have no rate: give one for each of their classes."
        )
    for value in np.unique(rate[rate != 0]):
        if not options.RATE.minimum <= value <= options.RATE.maximum:
            raise NdsError(f"A zone in {name} has the rate {value:g}, which cannot be applied: correct it.")
    if not rate.any():
        raise NdsError(f"Every zone in {name} has the rate 0, so there is nothing to apply.")
    if rate[untreated].any():
        raise NdsError(f"A no-spray zone or check strip in {name} has the rate {rate[untreated].max():g}: set it to 0.")


def _require_one_rate_per_place(zones: Features, rate: Floats, name: str) -> None:
    cores = shapely.buffer(zones.geometries, -OVERLAP_TOLERANCE_M, join_style="mitre")
    first, second = intersecting(cores, cores)
    if (clashes := np.flatnonzero(first < second)).size:
        one, other = rate[first[clashes[0]]], rate[second[clashes[0]]]
        raise NdsError(f"Two zones in {name} overlap, at rates {one:g} and {other:g}: cut one out of the other.")


def _stored(zones: Features, column: str) -> set[Any]:
    return {value for value in zones.columns.get(column, ()) if value and value == value}  # NaN is not itself


def _unit(zones: Features, rates: Rates, name: str) -> Unit:
    columns = [column for column in zones.columns if re.search("unit|^uom$", column)]
    units = {
        options.choice(f"The unit in {name}", str(text), UNITS) for column in columns for text in _stored(zones, column)
    }
    given = rates.product_unit
    if units & NITROGEN_UNITS.keys() or (rates.unit in NITROGEN_UNITS and not units and _stored(zones, "rate")):
        raise NdsError(f"The rates in {name} may be nitrogen, and a machine meters product: convert them to product.")
    if len(units) > 1:
        raise NdsError(f"{name} mixes the units {' and '.join(sorted(units))}: give every zone the same one.")
    if units and given and (given.name not in units or (rates.unit != given.name and not rates.stress)):
        raise NdsError(f"The rates in {name} are in {units.pop()}, not {rates.unit}: use that unit, or zone again.")
    if unit := given or PRODUCT_UNITS.get(next(iter(units), "")):
        return unit
    raise NdsError(f"{name} does not give the unit of its rates: choose one of {', '.join(PRODUCT_UNITS)}.")


def _product(zones: Features, rates: Rates, name: str) -> Product:
    products = {Product.named(str(text)).name for text in _stored(zones, "product")} | {rates.product.name} - {""}
    if len(products) > 1:
        raise NdsError(f"{name} would mix the products {' and '.join(sorted(products))}: one map is for one product.")
    try:
        nitrogen, density = (next(map(float, _stored(zones, column)), None) for column in ("n_percent", "kg_per_l"))
    except (TypeError, ValueError):
        raise NdsError(f"The columns n_percent and kg_per_l in {name} must hold numbers: correct them.") from None
    given = rates.product
    return Product.named(next(iter(products), ""), given.nitrogen_percent or nitrogen, given.density_kg_l or density)
