"""Zones for export, ours or anyone's: each must have a usable rate, in one unit, and no ground two."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from nds_plugin.agronomy.products import Product, known_name
from nds_plugin.agronomy.units import NITROGEN_UNITS, PRODUCT_UNITS, UNITS, Unit, standard_spelling
from nds_plugin.engine.geo.arrays import Floats, Mask
from nds_plugin.engine.geo.vectors import Features, intersecting, tiled_ground
from nds_plugin.engine.prescription.prescription import OVERLAP_TOLERANCE_M, Prescription
from nds_plugin.engine.prescription.rates import rates_by_class, zone_classes
from nds_plugin.jobs import options, zoning
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.numbers import decimal_marks_of, parse_number
from nds_plugin.jobs.option import choice
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.requests import Names

_UNIT_COLUMN = re.compile(r"((rate|rx|tgt|target|app|prod|product)[ _]?)?(units?|uom)")


def with_rate_column(zones: Features, column: str, name: str) -> Features:
    """The zones of the file `name`, with `column` as their numeric `rate`; NaN where it is blank."""
    if column.lower() not in zones.columns:
        raise NdsError(
            f"{name} has no column named '{column}': choose the rates' column (--rate-column)"
            f" among {', '.join(zones.columns) or 'none'}."
        )
    cells = zones.columns[column.lower()]
    is_numeric = cells.dtype.kind in "iuf"
    rates = cells.astype(float) if is_numeric else _numbers(cells.tolist(), f"A rate in {name}", options.HIGHEST_RATE)
    return Features(zones.geometries, zones.crs, zones.columns | {"rate": rates})


def rates_without_unit(zones: Features) -> Floats:
    """The rates that were typed into our own zones, if those were drawn with no unit."""
    rates = zones.columns["rate"]
    return rates[:0] if _stored(zones, "unit") else rates[rates > 0]


def make_prescription(zones: Features, name: str, rates: Rates, names: Names) -> Prescription:
    """From the zones of the file `name`, in UTM. A zone's own rate is kept, and `rates` fills in the rest."""
    classes = np.array(zone_classes(zones), object)
    is_base = np.isin(classes, zoning.BASE_CLASSES)
    rates = replace(rates, product=_product(zones, rates, name))
    rates.require_complete()
    rate = _filled_rates(zones, is_base, rates, name)
    if not rate.any() and is_base.any() and not any(kind.startswith(zoning.STRESS) for kind in classes):
        raise NdsError("No stress was found and there is no base rate, so there is nothing to apply.")
    _require_usable(rate, np.isin(classes, zoning.UNTREATED_CLASSES), name)
    rates.require_meterable(np.unique(rate))
    _require_one_rate_per_place(zones, rate, name)
    if is_base.any() and (rates.base is None or not rates.stress) and not _was_unrated(zones):
        base_rate = rate[is_base][shapely.area(zones.geometries[is_base]).argmax()]
    else:
        base_rate = rates.as_product(rates.base or 0)
    checked = Features(zones.geometries, zones.crs, {"rate": rate, "class": classes})
    return Prescription(checked, _unit(zones, rates, name), rates.product, base_rate, names)


def _numbers(cells: list[Any], label: str, maximum: float) -> Floats:
    marks = decimal_marks_of(cell for cell in cells if isinstance(cell, str))

    def read(cell: Any) -> float:
        if isinstance(cell, int | float):
            return cell
        return np.nan if cell is None or not str(cell).strip() else parse_number(str(cell), label, maximum, marks)

    return np.array(list(map(read, cells)), float)


def _was_unrated(zones: Features) -> bool:
    """Whether they were drawn with no rates, so that any which they have now was typed for that zone alone."""
    return "unit" in zones.columns and not _stored(zones, "unit") and bool(np.isnan(zones.columns["rate"]).any())


def _filled_rates(zones: Features, is_base: Mask, rates: Rates, name: str) -> Floats:
    own = zones.columns["rate"]
    given = rates_by_class(zones, rates)
    has_own_base = (own[is_base] > 0).any() and not _was_unrated(zones)
    keeps_own_base = is_base & (rates.base is None and has_own_base)
    given[keeps_own_base] = np.nan  # a blank there is not 0, when the zones beside it have a base rate
    if rates.base == 0 and not rates.stress and (own[is_base] > 0).any():
        raise NdsError(f"The zones in {name} have a base rate of their own: draw them again without it.")
    if rates.stress and not np.isnan(own).any() and (own != given)[~keeps_own_base].any():
        raise NdsError(f"Every zone in {name} has a rate of its own: clear those, or give no other rate.")
    return np.where(np.isnan(own), given, own)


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
    if tiled_ground(zones.geometries):
        return
    cores = shapely.buffer(zones.geometries, -OVERLAP_TOLERANCE_M, join_style="mitre")
    first, second = intersecting(cores, cores)
    clashes = np.flatnonzero(first < second)
    if clashes.size:
        one = rate[first[clashes[0]]]
        other = rate[second[clashes[0]]]
        raise NdsError(f"Two zones in {name} overlap, at rates {one:g} and {other:g}: cut one out of the other.")


def _stored(zones: Features, column: str) -> set[Any]:
    values = zones.columns[column].tolist() if column in zones.columns else []
    return {value for value in values if value and value == value}  # NaN is not itself


def _stored_units(zones: Features, name: str) -> set[str]:
    """A column such as MapUnit counts only if what it holds is a unit of rate."""
    units = set()
    for column in filter(re.compile("unit|uom").search, zones.columns):
        spellings = {standard_spelling(str(text)) for text in _stored(zones, column)}
        is_named = _UNIT_COLUMN.fullmatch(column)
        if is_named or any(re.search("/(ha|ac)$", text) for text in spellings):
            units |= {choice(f"The unit in {name}", text, UNITS) for text in spellings}
    return units


def _unit(zones: Features, rates: Rates, name: str) -> Unit:
    units = _stored_units(zones, name)
    given = rates.product_unit
    has_doubtful_rates = not units and _stored(zones, "rate") and not _was_unrated(zones)  # those are asked about
    if units & NITROGEN_UNITS.keys() or (rates.unit in NITROGEN_UNITS and has_doubtful_rates):
        raise NdsError(f"The rates in {name} may be nitrogen, and a machine meters product: convert them to product.")
    if len(units) > 1:
        raise NdsError(f"{name} mixes the units {' and '.join(sorted(units))}: give every zone the same one.")
    if units and given and (given.name not in units or (rates.unit != given.name and not rates.stress)):
        raise NdsError(f"The rates in {name} are in {units.pop()}, not {rates.unit}: use that unit, or zone again.")
    if unit := given or PRODUCT_UNITS.get(next(iter(units), "")):
        return unit
    raise NdsError(f"{name} does not give the unit of its rates: choose one of {', '.join(PRODUCT_UNITS)}.")


def _product(zones: Features, rates: Rates, name: str) -> Product:
    given = rates.product
    stored = {known_name(str(text)) or str(text).strip() for text in _stored(zones, "product")}
    products = (stored | {given.name}) - {""}
    if len(products) > 1:
        raise NdsError(f"{name} would mix the products {' and '.join(sorted(products))}: one map is for one product.")
    return Product(
        name=next(iter(products), ""),
        nitrogen_percent=given.nitrogen_percent or _one_number(zones, "n_percent", name),
        density_kg_l=given.density_kg_l or _one_number(zones, "kg_per_l", name),
        is_solid=given.is_solid or (not given.density_kg_l and bool(_one_number(zones, "solid", name))),
        other_nutrients=given.other_nutrients or options.NUTRIENT.parse(next(iter(_stored(zones, "nutrients")), None)),
    )


def _one_number(zones: Features, column: str, name: str) -> float | None:
    values = set(_numbers(list(_stored(zones, column)), f"{column} in {name}", maximum=100).tolist())
    if len(values) > 1:
        raise NdsError(f"The zones in {name} differ in {column}: one map is for one product.")
    return next(iter(values), None)
