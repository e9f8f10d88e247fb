"""Putting the user's rates on zones."""

import re
from dataclasses import replace

import numpy as np

from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.vectors import Features
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.zoning import NO_SPRAY


def zone_classes(zones: Features) -> list[str]:
    """Each zone's class, however it was typed."""
    typed = (str(name or "").strip().lower() for name in zones.columns.get("class", [""] * len(zones.geometries)))
    return [re.sub(r"^no[ _]?spray$", NO_SPRAY, name) for name in typed]


def rates_by_class(zones: Features, rates: Rates) -> Floats:
    """The rate of each zone's class; NaN where the user gave none."""
    known = rates.by_class()
    return np.array([known.get(name, np.nan) for name in zone_classes(zones)], float)


def with_rates(zones: Features, rates: Rates) -> Features:
    """Zones with their rates and their product. Rates are always of product, which is what a machine meters."""
    count = len(zones.geometries)
    product = rates.product
    columns = {
        "rate": rates_by_class(zones, rates),
        "unit": np.full(count, rates.product_unit and rates.product_unit.name, object),
        "product": np.full(count, product.name or None, object),
        "n_percent": np.full(count, product.nitrogen_percent, float),
        "kg_per_l": np.full(count, product.density_kg_l, float),
        "nutrients": np.full(count, ";".join(product.other_nutrients) or None, object),
    }
    return replace(zones, columns=zones.columns | columns)
