"""Runs in the project: a layer group each, which remembers enough to be zoned and exported after reopening."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from qgis.core import QgsLayerTreeGroup, QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QStandardPaths

from nds_plugin.jobs import results
from nds_plugin.jobs.codec import decode, encode
from nds_plugin.jobs.results import Run, Zoning
from nds_plugin.jobs.staging import free_stem
from nds_plugin.layers import styles
from nds_plugin.layers.inputs import fingerprint, layer_file

RESULTS_FOLDER = "Crop stress"
_IS_RESULT = "nds/v1/result"
_ZONES_NOTE = "nds/v1/zones"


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


def new_run_folder(stem: str) -> Path:
    """Beside the project, or in Documents while it is unsaved."""
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    home = Path(QgsProject.instance().homePath() or documents, RESULTS_FOLDER)
    return home / free_stem(stem, home)


def is_result(layer: QgsMapLayer) -> bool:
    return bool(layer.customProperty(_IS_RESULT))


def zones_note(layer: QgsMapLayer | None) -> ZonesNote | None:
    stored = layer is not None and layer.customProperty(_ZONES_NOTE)
    return decode(ZonesNote, json.loads(stored)) if stored else None


def is_edited(zones: QgsVectorLayer) -> bool:
    note = zones_note(zones)
    return note is None or note.as_drawn != fingerprint(zones.getFeatures())


def run_layer(zones: QgsVectorLayer, file: str) -> QgsVectorLayer:
    """Another vector layer of the same run: the one in the project if it is still there."""
    path = layer_file(zones).with_name(file)
    ours = filter(is_result, QgsProject.instance().mapLayers().values())
    shown = [layer for layer in ours if layer_file(layer) == path]
    return shown[0] if shown else QgsVectorLayer(str(path))


def add_run(folder: Path, run: Run) -> QgsVectorLayer:
    """Returns the zones."""
    group = QgsProject.instance().layerTreeRoot().insertGroup(0, run.title)
    group.setCustomProperty(_IS_RESULT, True)
    for kind, file, name, style in (
        (QgsRasterLayer, results.PROBABILITY_FILE, "Probability of stress", styles.style_probability),
        (QgsVectorLayer, results.STRESS_FILE, "Stress patches", styles.style_patches),
        (QgsVectorLayer, results.MARKS_FILE, "Scouting marks", styles.style_marks),
    ):
        layer = kind(str(folder / file), name)
        style(layer)
        _add(layer, group)
    return add_zones(folder, ZonesNote(run.title, run.ahead > 0, run.zoning), group)


def add_zones(folder: Path, note: ZonesNote, group: QgsLayerTreeGroup) -> QgsVectorLayer:
    zones = QgsVectorLayer(str(folder / note.zoning.file), f"Zones: {note.title}")
    zones.setCustomProperty(_ZONES_NOTE, encode(replace(note, as_drawn=fingerprint(zones.getFeatures()))))
    styles.style_zones(zones, note.zoning.settings.classes)
    _add(zones, group)
    reveal(zones)
    return zones


def group_of(layer_id: str) -> QgsLayerTreeGroup:
    root = QgsProject.instance().layerTreeRoot()
    return node.parent() if (node := root.findLayer(layer_id)) else root


def retire(layer_id: str) -> None:
    """Zones that new ones replace leave the project, unless they hold hand edits. Their file stays."""
    if (zones := QgsProject.instance().mapLayer(layer_id)) is None:
        return
    if is_edited(zones):
        zones.setName(f"Edited by hand. {zones.name()}")
    else:
        QgsProject.instance().removeMapLayer(layer_id)


def reveal(zones: QgsVectorLayer) -> None:
    """Shows these zones and their run alone, so that what is on the map is what will be exported."""
    root = QgsProject.instance().layerTreeRoot()
    if not (shown := root.findLayer(zones)):
        return
    for node in root.findLayers():
        if zones_note(node.layer()):
            node.setItemVisibilityChecked(False)
            if node.parent().customProperty(_IS_RESULT):
                node.parent().setItemVisibilityChecked(False)
                node.parent().setExpanded(False)
    shown.setItemVisibilityCheckedParentRecursive(True)
    shown.parent().setExpanded(True)


def _add(layer: QgsMapLayer, group: QgsLayerTreeGroup) -> None:
    layer.setCustomProperty(_IS_RESULT, True)
    QgsProject.instance().addMapLayer(layer, False)
    group.insertLayer(0, layer)
