"""An export counts as written only when what reads back from it doses as the zones do."""

import numpy as np
import shapely

from nds_plugin.agronomy.totals import RateArea, Totals
from nds_plugin.engine.export.prescription import Prescription
from nds_plugin.engine.export.target import Written
from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.vectors import Features, intersecting
from nds_plugin.jobs.errors import NdsError

ROUNDING_M = 0.01
RATE_STEP = 0.006  # ISOXML stores kg/ha in hundredths


def prove(written: Written, prescription: Prescription) -> Features:
    """Returns the zones that the files hold, in the prescription's CRS."""
    found = written.read_back.to_crs(prescription.zones.crs).areas()
    slack_m = written.cell_m + ROUNDING_M
    if not all(check(found, prescription, slack_m) for check in (_same_rates, _same_total, _setbacks_kept)):
        raise NdsError(f"{written.main_file.name} did not read back as the zones are, so it was not kept: report this.")
    return found


def add_up(found: Features, prescription: Prescription) -> Totals:
    """Ground that gets nothing is the rest of the field, since a grid also holds zeros outside it."""
    known = np.unique(prescription.rates)
    rates = known[np.abs(found.columns["rate"][:, None] - known).argmin(axis=1)] * (found.columns["rate"] > 0)
    area_ha = shapely.area(found.geometries) / 10_000
    areas = [RateArea(float(rate), float(area_ha[rates == rate].sum())) for rate in known[::-1] if rate]
    rest_ha = shapely.area(prescription.zones.geometries).sum() / 10_000 - area_ha[rates > 0].sum()
    untreated = [RateArea(0, max(0, float(rest_ha)))] if not known[0] else []
    no_spray_ha = float(shapely.area(prescription.no_spray).sum()) / 10_000
    return Totals((*areas, *untreated), prescription.unit.name, prescription.product, no_spray_ha)


def _same_rates(found: Features, prescription: Prescription, slack_m: float) -> bool:
    """No polygon that was read may reach into a zone of another rate, further than the format's cells explain."""
    cores = shapely.buffer(prescription.zones.geometries, -1.5 * slack_m - 0.1, join_style="mitre")
    zones, polygons = intersecting(cores, found.geometries)
    agree = np.allclose(prescription.rates[zones], found.columns["rate"][polygons], rtol=1e-5, atol=RATE_STEP)
    return agree and set(zones) == set(np.flatnonzero(~shapely.is_empty(cores)))


def _same_total(found: Features, prescription: Prescription, slack_m: float) -> bool:
    def weighted(zones: Features, sizes: Floats) -> float:
        return float(sizes @ zones.columns["rate"])

    zones = prescription.zones
    expected, along_edges = (weighted(zones, size(zones.geometries)) for size in (shapely.area, shapely.length))
    rounding = RATE_STEP * float(shapely.area(zones.geometries).sum())
    return abs(weighted(found, shapely.area(found.geometries)) - expected) <= slack_m * along_edges / 2 + rounding


def _setbacks_kept(found: Features, prescription: Prescription, slack_m: float) -> bool:
    sprayed, _ = intersecting(found.geometries[found.columns["rate"] > 0], shapely.buffer(prescription.no_spray, -0.1))
    return not sprayed.size
