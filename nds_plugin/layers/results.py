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

RESULTS_FOLDER = "Crop stress"
_IS_RESULT = "nds/v1/result"
_ZONES_NOTE = "nds/v1/zones"


@dataclass(frozen=True)
class ZonesNote:
    """Kept on a zones layer, and so in the project file."""

    title: str
    is_forecast: bool
    zoning: Zoning


def new_run_folder(stem: str) -> Path:
    """Beside the project, or in Documents while it is unsaved."""
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    home = Path(QgsProject.instance().homePath() or documents, RESULTS_FOLDER)
    return home / free_stem(home, stem)


def is_result(layer: QgsMapLayer) -> bool:
    return bool(layer.customProperty(_IS_RESULT))


def zones_note(layer: QgsMapLayer) -> ZonesNote | None:
    stored = layer.customProperty(_ZONES_NOTE)
    return decode(ZonesNote, json.loads(stored)) if stored else None


def add_run(folder: Path, run: Run) -> QgsVectorLayer:
    """Returns the zones."""
    group = QgsProject.instance().layerTreeRoot().insertGroup(0, run.title)
    group.setCustomProperty(_IS_RESULT, True)
    probability = QgsRasterLayer(str(folder / results.PROBABILITY_FILE), "Probability of stress")
    styles.style_probability(probability)
    _add(probability, group)
    patches = QgsVectorLayer(str(folder / results.STRESS_FILE), "Stress patches")
    styles.style_patches(patches)
    _add(patches, group)
    return _add_zones(folder, ZonesNote(run.title, run.ahead > 0, run.zoning), group)


def add_redrawn_zones(folder: Path, zoning: Zoning, note: ZonesNote, earlier_id: str) -> QgsVectorLayer:
    """The earlier zones stay, hidden, with any edits that were made to them."""
    root = QgsProject.instance().layerTreeRoot()
    if earlier := root.findLayer(earlier_id):
        earlier.setExpanded(False)
    return _add_zones(folder, replace(note, zoning=zoning), earlier.parent() if earlier else root)


def reveal(zones: QgsVectorLayer) -> None:
    """Shows these zones and their run alone, so that what is on the map is what will be exported."""
    root = QgsProject.instance().layerTreeRoot()
    if not (shown := root.findLayer(zones)):
        return
    for node in root.findLayers():
        if node.layer() and zones_note(node.layer()):
            node.setItemVisibilityChecked(False)
            if node.parent().customProperty(_IS_RESULT):
                node.parent().setItemVisibilityChecked(False)
                node.parent().setExpanded(False)
    shown.setItemVisibilityCheckedParentRecursive(True)
    shown.parent().setExpanded(True)


def _add_zones(folder: Path, note: ZonesNote, group: QgsLayerTreeGroup) -> QgsVectorLayer:
    path = folder / note.zoning.file
    zones = QgsVectorLayer(str(path), f"{path.stem.replace('_', ' ').capitalize()}: {note.title}")
    zones.setCustomProperty(_ZONES_NOTE, encode(note))
    styles.style_zones(zones)
    _add(zones, group)
    reveal(zones)
    return zones


def _add(layer: QgsMapLayer, group: QgsLayerTreeGroup) -> None:
    layer.setCustomProperty(_IS_RESULT, True)
    QgsProject.instance().addMapLayer(layer, False)
    group.insertLayer(0, layer)
