"""Putting the user's rates on zones."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from nds_plugin.agronomy.severity import SHORT_BELOW, StressClass
from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.vectors import Features
from nds_plugin.jobs import options
from nds_plugin.jobs.notices import ExportNotice, Notice
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.zoning import NO_SPRAY, STRESS, stress_classes

MOST_CLASSES = int(options.CLASSES.maximum)


def zone_classes(zones: Features) -> list[str]:
    """Each zone's class, however it was typed."""
    typed = list(zones.columns.get("class", [""] * len(zones.geometries)))
    classes = {name: re.sub(r"^no[ _]?spray$", NO_SPRAY, str(name or "").strip().lower()) for name in set(typed)}
    return list(map(classes.__getitem__, typed))


def classes_of(zones: Features) -> list[StressClass]:
    """The classes of stress of zones that carry a sufficiency, worst first; none for any other zones."""
    sufficiency = zones.columns.get("sufficiency")
    if sufficiency is None or sufficiency.dtype.kind != "f":
        return []
    names = np.array(zone_classes(zones), object)
    present = {name for name in set(names) if name.startswith(STRESS)}
    schemes = (stress_classes(count) for count in range(1, MOST_CLASSES + 1))
    area_ha = shapely.area(zones.geometries) / 10_000
    classes = []
    for name in next((scheme for scheme in schemes if present <= {*scheme}), []):
        is_measured = (names == name) & np.isfinite(sufficiency)
        mean = float(np.average(sufficiency[is_measured], weights=area_ha[is_measured])) if is_measured.any() else None
        classes.append(StressClass(name, float(area_ha[names == name].sum()), mean and round(mean, 3)))
    return classes


def not_short(classes: Sequence[StressClass]) -> list[Notice]:
    """A notice, if any of the classes is of ground that does not measure short."""
    size = sum(grade.area_ha for grade in classes if (grade.sufficiency or 0) >= SHORT_BELOW)
    return [ExportNotice.NOT_SHORT(size=size)] if size else []


def rates_by_class(zones: Features, rates: Rates) -> Floats:
    """The rate of each zone's class; NaN where the user gave none."""
    known = rates.filled(classes_of(zones)).by_class()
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
        "solid": np.full(count, product.is_solid, np.int32),
        "nutrients": np.full(count, ";".join(product.other_nutrients) or None, object),
    }
    return replace(zones, columns=zones.columns | columns)
