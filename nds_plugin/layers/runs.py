"""Telling our layers from the user's, and finding those of a run in the project."""

import datetime
import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from qgis.core import Qgis, QgsLayerTreeGroup, QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer

from nds_plugin.agronomy.seasons import SEASON_DAYS
from nds_plugin.agronomy.severity import StressClass
from nds_plugin.jobs.codec import decode
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.results import Run, Zoning
from nds_plugin.jobs.zoning import numbered_classes
from nds_plugin.layers.inputs import fingerprint, layer_file
from nds_plugin.records.disk import stamp_of
from nds_plugin.records.field import Field, field_of
from nds_plugin.records.run import RUN_FILE, RunFolder, migrated_zoning, read_run

IS_RESULT = "nds/v1/result"
ZONES_NOTE = "nds/v2/zones"
_ZONES_NOTE_1 = "nds/v1/zones"


@dataclass(frozen=True)
class ZonesNote:
    """Kept on a zones layer, and so in the project file."""

    title: str
    zoning: Zoning
    ab_layer: str | None = None  # the ids of the layers that the settings' shapes came from
    no_spray_layers: tuple[str, ...] = ()
    as_drawn: str = ""  # the zones before any hand edit


def is_result(layer: QgsMapLayer) -> bool:
    """Whether the plugin made it."""
    return bool(layer.customProperty(IS_RESULT))


def could_be_flight(layer: QgsMapLayer) -> bool:
    """Whether it is the user's raster file, and not a base map, which is often in the same group."""
    return isinstance(layer, QgsRasterLayer) and layer.providerType() == "gdal" and not is_result(layer)


def could_be_notes(layer: QgsMapLayer) -> bool:
    """Whether it is the user's points or polygons, with a `stress` column."""
    kinds = (Qgis.GeometryType.Point, Qgis.GeometryType.Polygon)
    is_shaped = isinstance(layer, QgsVectorLayer) and layer.geometryType() in kinds
    return is_shaped and "stress" in map(str.lower, layer.fields().names())


def zones_note(layer: QgsMapLayer | None) -> ZonesNote | None:
    """The note of a zones layer from this or any earlier release; None for any other layer."""
    if layer is None:
        return None
    if stored := layer.customProperty(ZONES_NOTE):
        return _decoded(stored)
    if stored := layer.customProperty(_ZONES_NOTE_1):
        kept = {name: value for name, value in json.loads(stored).items() if name in ZonesNote.__annotations__}
        return decode(ZonesNote, kept | {"zoning": migrated_zoning(kept["zoning"])})
    return None


@lru_cache(maxsize=256)  # the dock asks for it dozens of times in a click
def _decoded(stored: str) -> ZonesNote:
    return decode(ZonesNote, json.loads(stored))


def classes_of(zoning: Zoning) -> tuple[StressClass, ...]:
    """Worst first. Zones of earlier releases record only how many they have."""
    return zoning.classes or tuple(StressClass(name, 0, None) for name in numbered_classes(zoning.settings.class_count))


def is_edited(zones: QgsVectorLayer) -> bool:
    """Whether the user has changed the zones, saved or not."""
    note = zones_note(zones)
    return note is None or note.as_drawn != fingerprint(zones.getFeatures())


def run_of(zones: QgsVectorLayer) -> RunFolder:
    """The run that the zones lie in."""
    folder = layer_file(zones).parent
    return _opened(folder, stamp_of(folder / RUN_FILE))


@lru_cache(maxsize=128)
def _opened(folder: Path, stamp: object) -> RunFolder:
    return RunFolder.open(folder)


def records_of(field: Field) -> dict[Path, Run]:
    """Its runs that can be read, by folder, oldest first."""
    records = {}
    for folder in field.runs:
        with suppress(NdsError):  # a damaged run is no reason to refuse the others
            if record := _opened(folder, stamp_of(folder / RUN_FILE)).record:
                records[folder] = record
    return records


def later_flight(run: Run, field: Field) -> datetime.date | None:
    """The day of the latest flight that the field has been mapped from, if that is later than this run's."""
    flown = run.flights[-1].date
    days = (other.flights[-1].date for other in records_of(field).values())
    return max((day for day in days if day and flown and day > flown), default=None)


def earlier_flights(field: Field, latest: datetime.date) -> set[datetime.date]:
    """The days in that season, before `latest`, on which the field's runs had a flight."""
    days = (flight.date for run in records_of(field).values() for flight in run.flights)
    return {day for day in days if day and 0 < (latest - day).days <= SEASON_DAYS}


def successor_of(folder: Path) -> Path:
    """The last run of the same kind that its field has had, from a flight no older; or else that run itself."""
    with suppress(NdsError):  # opening it says what is wrong
        run = read_run(folder)
        flown = run.flights[-1].date or datetime.date.min
        for other_folder, other in reversed(records_of(field_of(RunFolder.open(folder))).items()):
            if bool(other.ahead) == bool(run.ahead) and (other.flights[-1].date or datetime.date.min) >= flown:
                return folder if other.id == run.id else other_folder
    return folder


def all_zones() -> list[QgsVectorLayer]:
    """Every zones layer in the project, topmost first."""
    return list(filter(zones_note, (node.layer() for node in QgsProject.instance().layerTreeRoot().findLayers())))


def run_folders() -> list[Path]:
    """Of every run in the project."""
    return list(dict.fromkeys(layer_file(zones).parent for zones in all_zones()))


def zones_of(run: Path) -> QgsVectorLayer | None:
    """The run's topmost zones in the project."""
    return next((zones for zones in all_zones() if layer_file(zones).parent == run), None)


def partner_of(run: Run) -> Path | None:
    """The folder of a detection that goes with this forecast, or the other way round."""
    for folder in run_folders():
        with suppress(NdsError):
            other = read_run(folder)
            same_inputs = (other.flights, other.model_sha256) == (run.flights, run.model_sha256)
            same_field = math.isclose(other.zoning.field_ha, run.zoning.field_ha, rel_tol=1e-3)
            is_elsewhere = other.field and run.field and other.field.id != run.field.id
            if bool(other.ahead) != bool(run.ahead) and same_inputs and same_field and not is_elsewhere:
                return folder
    return None


def group_of(layer_id: str) -> QgsLayerTreeGroup:
    """The group that holds a layer, or else the top of the tree."""
    root = QgsProject.instance().layerTreeRoot()
    node = root.findLayer(layer_id)
    return node.parent() if node else root


def showing(*paths: Path) -> Iterator[QgsMapLayer]:
    """Our layers in the project that show any of these files."""
    wanted = set(map(_resolved, paths))
    names = {path.name for path in paths}
    layers = QgsProject.instance().mapLayers().values()
    alike = (layer for layer in layers if any(name in layer.source() for name in names) and is_result(layer))
    return (layer for layer in alike if _resolved(layer_file(layer)) in wanted)


@lru_cache(maxsize=1024)  # asked hundreds of times in a click, and slow on Windows and on a network drive
def _resolved(path: Path) -> Path:
    return path.resolve()
