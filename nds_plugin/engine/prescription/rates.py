"""Putting the user's rates on zones."""

from dataclasses import replace

import numpy as np

from nds_plugin.engine.arrays import Floats
from nds_plugin.engine.vectors import Features
from nds_plugin.jobs.requests import Rates
from nds_plugin.jobs.results import ZoneClass


def rates_by_class(zones: Features, rates: Rates) -> Floats:
    """NaN where the user gave no rate, or the zone has no class that says which one applies."""
    if rates.rate is None or "class" not in zones.columns:
        return np.full(len(zones.geometries), np.nan)
    known = {kind.value: rates.rate if kind is ZoneClass.STRESS else rates.base_rate for kind in ZoneClass}
    return np.array([known.get(str(kind).strip().lower(), np.nan) for kind in zones.columns["class"]], float)


def with_rates(zones: Features, rates: Rates) -> Features:
    unit, product = (np.full(len(zones.geometries), text or None, object) for text in (rates.unit, rates.product))
    return replace(
        zones, columns=zones.columns | {"rate": rates_by_class(zones, rates), "unit": unit, "product": product}
    )
