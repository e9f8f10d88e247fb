"""ISO 11783-10 task data, for ISOBUS terminals. Attributes have one-letter names; docs/export.md has the key."""

from pathlib import Path

import numpy as np
import shapely
from rasterio.transform import Affine

from nds_plugin import __version__
from nds_plugin.agronomy.units import Unit
from nds_plugin.engine.export.markup import Element, add, save
from nds_plugin.engine.export.rate_grid import RateGrid, cell_size_m, to_grid
from nds_plugin.engine.export.target import Target, Written, require_at_most
from nds_plugin.engine.geo.vectors import Features, polygons_of
from nds_plugin.engine.prescription.prescription import Prescription, rated
from nds_plugin.jobs.errors import NdsError

VOLUME_DDI = "0001"
MASS_DDI = "0006"
STORED_PER_METRIC = {VOLUME_DDI: 10_000, MASS_DDI: 100}  # 0.01 mm³/m² in a L/ha; mg/m² in a kg/ha
DEFAULT_ZONE, POSITION_LOST_ZONE, OUT_OF_FIELD_ZONE, FIRST_RATE_ZONE = range(4)
MAX_RATE_ZONES = 255 - FIRST_RATE_ZONE
BOUNDARY = 1
TREATMENT = 2
GRID_FILE = "GRD00001"
LONGEST_NAME = 32


def write(prescription: Prescription, target: Target) -> Written:
    """Writes TASKDATA.XML and any grid, and reads them back."""
    job = target.job
    target.folder.mkdir(parents=True, exist_ok=True)
    root, task = _task_data(prescription, target.stem, job.iso_version)
    if job.iso_map == "polygons":
        _add_polygon_zones(task, prescription)
    else:
        _add_grid(task, prescription, 1 if job.iso_map == "grid1" else 2, target.folder)
    path = target.folder / "TASKDATA.XML"
    read_back = _read(save(root, path), target.folder, prescription)
    return Written(path, read_back, 0 if job.iso_map == "polygons" else cell_size_m(prescription))


def _task_data(prescription: Prescription, stem: str, version: str) -> tuple[Element, Element]:
    names = prescription.names
    unit = prescription.unit
    for label, text in prescription.labels.items():
        if len(text) > LONGEST_NAME:
            raise NdsError(f"The {label}'s name is over the {LONGEST_NAME} characters that ISOXML holds: shorten it.")
    maker = {"ManagementSoftwareManufacturer": "Crop Stress", "ManagementSoftwareVersion": __version__}
    root = Element("ISO11783_TaskData", maker, VersionMajor=version, VersionMinor="3", DataTransferOrigin="1")
    add(root, "CTR", A="CTR1", B=names.grower or "Grower")
    add(root, "FRM", A="FRM1", B=names.farm or "Farm", I="CTR1")
    area_m2 = round(shapely.area(prescription.zones.geometries).sum())
    field = add(root, "PFD", A="PFD1", C=names.field or stem, D=area_m2, E="CTR1", F="FRM1")
    parts = list(polygons_of(prescription.outline))
    for group in [parts] if version == "3" else [[part] for part in parts]:
        _add_polygon(field, BOUNDARY, group)
    add(root, "PDT", A="PDT1", B=prescription.product.name or "Fertiliser", E="0048" if unit.is_volume else "004B")
    add(root, "VPN", A="VPN1", B=0, C=f"{1 / STORED_PER_METRIC[_ddi(unit)] / unit.metric:.12f}", D=2, E=unit.name)
    fallbacks = {"H": DEFAULT_ZONE, "I": POSITION_LOST_ZONE, "J": OUT_OF_FIELD_ZONE}
    task = add(root, "TSK", A="TSK1", B=names.field or stem, C="CTR1", D="FRM1", E="PFD1", G=1, **fallbacks)
    base_rate = prescription.base_rate * unit.metric
    _add_zone(task, DEFAULT_ZONE, "Default", base_rate, unit)
    _add_zone(task, POSITION_LOST_ZONE, "Position lost", base_rate, unit)
    _add_zone(task, OUT_OF_FIELD_ZONE, "Out of field", 0, unit)
    return root, task


def _add_grid(task: Element, prescription: Prescription, kind: int, folder: Path) -> None:
    grid = to_grid(prescription)
    unit = prescription.unit
    south_first = grid.rates[::-1]
    if kind == 1:  # a byte a cell, naming the zone that holds its rate
        rates, codes = np.unique(south_first, return_inverse=True)
        require_at_most(MAX_RATE_ZONES, len(rates), "different rates", "An ISOXML grid of type 1")
        for code, rate in enumerate(rates, FIRST_RATE_ZONE):
            _add_zone(task, code, f"{rate / unit.metric:g} {unit.name}", float(rate), unit)
        cells = (codes + FIRST_RATE_ZONE).astype(np.uint8).tobytes()
    else:  # the rate itself, which one template zone gives a meaning
        _add_zone(task, FIRST_RATE_ZONE, "Map", 0, unit)
        cells = np.round(south_first * STORED_PER_METRIC[_ddi(unit)]).astype("<i4").tobytes()
    (folder / f"{GRID_FILE}.bin").write_bytes(cells)
    rows, columns = south_first.shape
    west, south = grid.transform @ (0, rows)
    degrees = zip("ABCD", (south, west, -grid.transform.e, grid.transform.a), strict=True)
    place = {letter: f"{value:.9f}" for letter, value in degrees}
    template = FIRST_RATE_ZONE if kind == 2 else None
    add(task, "GRD", **place, E=columns, F=rows, G=GRID_FILE, H=len(cells), I=kind, J=template)


def _add_polygon_zones(task: Element, prescription: Prescription) -> None:
    zones = prescription.polygons
    unit = prescription.unit
    require_at_most(MAX_RATE_ZONES, len(zones.geometries), "polygons", "ISOXML with polygon zones")
    for code, (polygon, rate) in enumerate(zip(zones.geometries, zones.columns["rate"], strict=True), FIRST_RATE_ZONE):
        _add_polygon(_add_zone(task, code, f"{rate:g} {unit.name}", rate * unit.metric, unit), TREATMENT, [polygon])


def _add_zone(task: Element, code: int, name: str, metric_rate: float, unit: Unit) -> Element:
    zone = add(task, "TZN", A=code, B=name)
    add(zone, "PDV", A=_ddi(unit), B=round(metric_rate * STORED_PER_METRIC[_ddi(unit)]), C="PDT1", E="VPN1")
    return zone


def _add_polygon(parent: Element, kind: int, polygons: list[shapely.Polygon]) -> None:
    element = add(parent, "PLN", A=kind)
    for polygon in polygons:
        for number, ring in enumerate(shapely.get_rings(polygon)):
            line = add(element, "LSG", A=2 if number else 1)
            for longitude, latitude in ring.coords:
                add(line, "PNT", A=2, C=f"{latitude:.9f}", D=f"{longitude:.9f}")


def _ddi(unit: Unit) -> str:
    return VOLUME_DDI if unit.is_volume else MASS_DDI


def _read(root: Element, folder: Path, prescription: Prescription) -> Features:
    """By the raw values and their DDI, as an implement gets them; the display scale plays no part."""
    values = {int(zone.attrib["A"]): zone[0].attrib for zone in root.iterfind("TSK/TZN")}
    rates = {code: int(value["B"]) / STORED_PER_METRIC[value["A"]] for code, value in values.items()}
    if (element := root.find("TSK/GRD")) is None:
        zones = root.findall("TSK/TZN[PLN]")
        found = [rates[int(zone.attrib["A"])] / prescription.unit.metric for zone in zones]
        return rated(list(map(_read_polygon, zones)), found)
    grid = element.attrib
    cells = np.fromfile(folder / f"{grid['G']}.bin", "u1" if grid["I"] == "1" else "<i4").reshape(int(grid["F"]), -1)
    if grid["I"] == "1":
        metric = np.array([rates.get(code, np.nan) for code in range(256)])[cells]
    else:
        metric = cells / STORED_PER_METRIC[values[int(grid["J"])]["A"]]
    south, west, height, width = (float(grid[letter]) for letter in "ABCD")
    return RateGrid(metric, Affine(width, 0, west, 0, height, south)).zones(prescription)


def _read_polygon(zone: Element) -> shapely.Polygon:
    rings = zone.iterfind("PLN/LSG")
    outer, *holes = ([(float(point.attrib["D"]), float(point.attrib["C"])) for point in ring] for ring in rings)
    return shapely.Polygon(outer, holes)
