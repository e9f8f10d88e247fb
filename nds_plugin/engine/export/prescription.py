"""Zones checked for export: every one has a usable rate, in one unit, and no ground has two."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from nds_plugin.engine.arrays import Floats
from nds_plugin.engine.prescription.rates import rates_by_class
from nds_plugin.engine.vectors import Features, read_polygons
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Rates

OVERLAP_TOLERANCE_M = 0.05


@dataclass(frozen=True)
class Prescription:
    zones: Features  # in UTM, with the columns rate and product
    unit: str

    @property
    def area_ha(self) -> Floats:
        return np.asarray(shapely.area(self.zones.geometries) / 10_000)

    @property
    def treated_ha(self) -> float:
        return float(self.area_ha[self.zones.columns["rate"] > 0].sum())

    @property
    def total(self) -> float:
        """In litres, kilograms, gallons or pounds, as the unit has it."""
        per = options.HECTARES_PER_ACRE if self.unit.endswith("/ac") else 1
        return float(self.area_ha @ self.zones.columns["rate"] / per)


def read_prescription(path: Path, rates: Rates) -> Prescription:
    """A zone's own rate and product are kept; `rates` fills in the rest."""
    zones = read_polygons(path).to_utm()
    own = _own_rates(zones, path.name)
    rate = np.where(np.isnan(own), rates_by_class(zones, rates), own)
    if missing := np.isnan(rate).sum():
        raise NdsError(f"{missing} of the {len(rate)} zones in {path.name} have no rate: enter a rate and its unit.")
    if rates.rate is not None and not np.isnan(own).any() and not np.array_equal(own, rates_by_class(zones, rates)):
        raise NdsError(f"Every zone in {path.name} has a rate of its own: clear those, or give no other rate.")
    for value in np.unique(rate[rate != 0]):
        if not options.RATE.minimum <= value <= options.RATE.maximum:
            raise NdsError(f"A zone in {path.name} has the rate {value:g}, which cannot be applied: correct it.")
    if not rate.any():
        raise NdsError(f"Every zone in {path.name} has the rate 0, so there is nothing to apply.")
    _require_one_rate_per_place(zones, rate, path.name)
    products = zones.columns.get("product", np.full(len(rate), None))
    product = np.array([str(name or rates.product) for name in products], object)
    return Prescription(
        Features(zones.geometries, zones.crs, {"rate": rate, "product": product}), _unit(zones, rates, path.name)
    )


def _own_rates(zones: Features, name: str) -> Floats:
    if "rate" not in zones.columns:
        raise NdsError(f"{name} has no column named 'rate': add one, or rename the column that holds the rates.")
    try:
        return np.array([np.nan if value in (None, "") else float(value) for value in zones.columns["rate"].tolist()])
    except (TypeError, ValueError):
        raise NdsError(f"The rates in {name} are not all plain numbers: write them like 120 or 12.5.") from None


def _unit(zones: Features, rates: Rates, name: str) -> str:
    stored = {str(unit) for unit in zones.columns.get("unit", ()) if unit}
    units = {options.choice(f"The unit in {name}", unit, options.UNITS) for unit in stored}
    if len(units) > 1:
        raise NdsError(f"{name} mixes the units {' and '.join(sorted(units))}: give every zone the same one.")
    if units and rates.unit and rates.unit not in units:
        raise NdsError(f"The rates in {name} are in {units.pop()}, not {rates.unit}: use that unit, or zone again.")
    if unit := rates.unit or next(iter(units), None):
        return unit
    raise NdsError(f"{name} does not give the unit of its rates: choose one of {', '.join(options.UNITS)}.")


def _require_one_rate_per_place(zones: Features, rate: Floats, name: str) -> None:
    cores = shapely.buffer(zones.geometries, -OVERLAP_TOLERANCE_M, join_style="mitre")
    first, second = shapely.STRtree(cores).query(cores, predicate="intersects")
    if (clashes := np.flatnonzero(first < second)).size:
        one, other = rate[first[clashes[0]]], rate[second[clashes[0]]]
        raise NdsError(f"Two zones in {name} overlap, at rates {one:g} and {other:g}: cut one out of the other.")
