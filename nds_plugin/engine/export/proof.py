"""An export counts as written only when what reads back from it doses as the zones do."""

from pathlib import Path

import numpy as np
import shapely

from nds_plugin.engine.export.target import Written
from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.vectors import Features, intersecting, read_features
from nds_plugin.engine.prescription.prescription import Prescription
from nds_plugin.jobs.errors import NdsError

ROUNDING_M = 0.01
ROUNDING_DEGREES = 1e-9
RATE_STEP = 0.006  # ISOXML stores kg/ha in hundredths


class ReadBackError(OSError):
    """A file is not as it was written. As an OSError, it is put down to a full disk if the disk is full."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path.name} did not read back as it was written, so nothing was kept")


def read_back(path: Path) -> Features:
    """The shapes of a file that has just been written, unrepaired. Any fault is the disk's, and not the user's."""
    try:
        found = read_features(path)
    except NdsError:
        raise ReadBackError(path) from None
    if not len(found.geometries):
        raise ReadBackError(path)
    return found


def require_whole(folder: Path) -> None:
    """Refuses empty files, which GDAL leaves without a word when a disk fills."""
    for path in filter(Path.is_file, folder.rglob("*")):
        if not path.stat().st_size:
            raise ReadBackError(path)


def prove(written: Written, prescription: Prescription) -> Features:
    """The zones that the files hold, in the prescription's CRS, once they are shown to dose as it does."""
    if _is_copy(written.read_back, prescription.polygons):
        return prescription.zones
    found = written.read_back.to_crs(prescription.zones.crs).areas()
    slack_m = written.cell_m + ROUNDING_M
    if not all(check(found, prescription, slack_m) for check in (_same_rates, _same_total, _setbacks_kept)):
        raise ReadBackError(written.main_file)
    return prescription.with_own_rates(found)


def _is_copy(found: Features, polygons: Features) -> bool:
    """Whether each polygon came back in its turn, with its rate, its place and its size, as most formats give them."""
    if len(found.geometries) != len(polygons.geometries) or not found.crs.is_geographic:
        return False
    moved = np.abs(shapely.bounds(found.geometries) - shapely.bounds(polygons.geometries))
    grown = np.abs(shapely.area(found.geometries) - shapely.area(polygons.geometries))
    has_place = (moved <= ROUNDING_DEGREES).all()
    has_size = (grown <= ROUNDING_DEGREES * shapely.length(polygons.geometries)).all()
    return bool(has_place and has_size and np.allclose(found.columns["rate"], polygons.columns["rate"], rtol=1e-9))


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
    expected = weighted(zones, shapely.area(zones.geometries))
    along_edges = weighted(zones, shapely.length(zones.geometries))
    rounding = RATE_STEP * float(shapely.area(zones.geometries).sum())
    return abs(weighted(found, shapely.area(found.geometries)) - expected) <= slack_m * along_edges / 2 + rounding


def _setbacks_kept(found: Features, prescription: Prescription, slack_m: float) -> bool:
    sprayed, _ = intersecting(found.geometries[found.columns["rate"] > 0], shapely.buffer(prescription.no_spray, -0.1))
    return not sprayed.size
