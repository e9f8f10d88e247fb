"""Whether zones suit the machine. Most meter one rate across the boom, so zones by section cannot carry two."""

from collections.abc import Iterator

import numpy as np

from nds_plugin.agronomy.machines import KINDS, SPRAYER, SPREADER
from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.geo.vectors import Features
from nds_plugin.engine.geo.wkt import from_wgs84
from nds_plugin.engine.prescription.origin import Origin, zones_digest
from nds_plugin.engine.prescription.prescription import Prescription
from nds_plugin.engine.prescription.rates import zone_classes
from nds_plugin.engine.prescription.zones import make_zones
from nds_plugin.jobs import zoning
from nds_plugin.jobs.notices import ExportNotice, Notice


def on_machine(prescription: Prescription, origin: Origin) -> Iterator[Notice]:
    """Says so if the product is for another kind of machine than the zones are. A drone can take either form."""
    is_liquid = prescription.unit.is_volume
    suited = SPRAYER if is_liquid else SPREADER
    form = "a liquid" if is_liquid else "weighed"
    if origin.record and (drawn := origin.record.settings.machine_kind) in {SPRAYER, SPREADER} - {suited}:
        yield ExportNotice.OTHER_MACHINE(
            machine=KINDS[drawn].title.lower(), form=form, other=KINDS[suited].title.lower()
        )


def is_by_section(prescription: Prescription, zones: Features, origin: Origin) -> bool:
    """Whether `prescription` gives our `zones` two rates or more, though they were drawn for one."""
    rate_count = len(np.unique(prescription.rates[prescription.is_treated]))
    if origin.record:
        return origin.record.settings.suited_to(rate_count) != origin.record.settings
    # Release 0.2.1 kept no record, and drew for the whole boom where it knew of classes or a base rate.
    has_classes = prescription.is_stress.any() and not prescription.is_of(zoning.STRESS).any()
    has_own_base = (zones.columns["rate"][np.isin(zone_classes(zones), zoning.BASE_CLASSES)] > 0).any()
    return origin.is_ours and rate_count > 1 and not (has_classes or has_own_base)


def widened(zones: Features, origin: Origin, marks: Features) -> Features | None:
    """The zones drawn again for the whole boom, without rates; None if that would lose an edit or cannot be done."""
    record = origin.record
    if not (record and origin.run and origin.field):
        return None
    maps = RunMaps(origin.run.path)
    zones = zones.to_crs(maps.crs)
    if zones_digest(zones) != record.as_drawn:
        return None
    strips = from_wgs84(origin.field.record.guidance.strips, maps.crs)
    if not len(strips):
        strips = zones.geometries[np.array(zone_classes(zones)) == zoning.CHECK]
    wide = make_zones(maps, record.settings.suited_to(rate_count=2), marks, list(strips)).zones
    count = len(wide.geometries)
    shared = {name: np.repeat(values[:1], count) for name, values in zones.columns.items()}
    return Features(wide.geometries, wide.crs, shared | wide.columns | {"rate": np.full(count, np.nan)})
