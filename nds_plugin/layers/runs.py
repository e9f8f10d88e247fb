"""Telling our layers from the user's, and finding those of a run in the project."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsLayerTreeGroup, QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer

from nds_plugin.jobs import results
from nds_plugin.jobs.codec import decode
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.results import Run, Zoning
from nds_plugin.layers.inputs import fingerprint, layer_file

IS_RESULT = "nds/v1/result"
ZONES_NOTE = "nds/v1/zones"


@dataclass(frozen=True)
class ZonesNote:
    """Kept on a zones layer, and so in the project file."""

    title: str
    is_forecast: bool
    zoning: Zoning
    ab_layer: str | None = None  # the ids of the layers that the settings' shapes came from
    no_spray_layers: tuple[str, ...] = ()
    marks: str = fingerprint(())  # the marks that the zones follow
    as_drawn: str = ""  # the zones before any hand edit


def is_result(layer: QgsMapLayer) -> bool:
    return bool(layer.customProperty(IS_RESULT))


def could_be_flight(layer: QgsMapLayer) -> bool:
    """Not a base map, which is often in the same group."""
    return isinstance(layer, QgsRasterLayer) and layer.providerType() == "gdal" and not is_result(layer)


def zones_note(layer: QgsMapLayer | None) -> ZonesNote | None:
    stored = layer is not None and layer.customProperty(ZONES_NOTE)
    return decode(ZonesNote, json.loads(stored)) if stored else None


def is_edited(zones: QgsVectorLayer) -> bool:
    note = zones_note(zones)
    return note is None or note.as_drawn != fingerprint(zones.getFeatures())


def run_layer(zones: QgsVectorLayer, file: str) -> QgsVectorLayer:
    """Another vector layer of the same run: the one in the project if it is still there."""
    path = layer_file(zones).with_name(file)
    shown = next(showing(path), None)
    return QgsVectorLayer(str(path)) if shown is None else shown


def patches_layer(zones: QgsVectorLayer) -> QgsVectorLayer:
    """At the zones' own threshold. It is not the project's layer."""
    own = results.patches_beside(layer_file(zones))
    return QgsVectorLayer(str(own if own.exists() else layer_file(zones).with_name(results.STRESS_FILE)))


def zones_of(run: Path) -> QgsVectorLayer | None:
    """The topmost in the project."""
    return next((zones for zones in _all_zones() if layer_file(zones).parent == run), None)


def partner_of(run: Run) -> Path | None:
    """The folder of a detection that goes with this forecast, or the other way round."""
    for folder in (layer_file(zones).parent for zones in _all_zones()):
        with suppress(NdsError):
            other = results.read_run(folder)
            same_inputs = (other.flights, other.model_sha256) == (run.flights, run.model_sha256)
            same_field = math.isclose(other.zoning.field_ha, run.zoning.field_ha, rel_tol=1e-3)
            if bool(other.ahead) != bool(run.ahead) and same_inputs and same_field:
                return folder
    return None


def group_of(layer_id: str) -> QgsLayerTreeGroup:
    root = QgsProject.instance().layerTreeRoot()
    return node.parent() if (node := root.findLayer(layer_id)) else root


def _all_zones() -> Iterator[QgsVectorLayer]:
    return filter(zones_note, (node.layer() for node in QgsProject.instance().layerTreeRoot().findLayers()))


def showing(*paths: Path) -> Iterator[QgsMapLayer]:
    ours = filter(is_result, QgsProject.instance().mapLayers().values())
    return (layer for layer in ours if layer_file(layer) in paths)
