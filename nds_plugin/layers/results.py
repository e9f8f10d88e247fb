"""Putting runs in the project: a layer group each, which remembers enough to be zoned and exported later."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from qgis.core import QgsApplication, QgsLayerTreeGroup, QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QStandardPaths

from nds_plugin.jobs import results
from nds_plugin.jobs.codec import encode
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.jobs.results import Change, Run
from nds_plugin.layers import styles
from nds_plugin.layers.inputs import fingerprint, layer_file
from nds_plugin.layers.runs import (
    IS_RESULT,
    ZONES_NOTE,
    ZonesNote,
    group_of,
    is_edited,
    patches_layer,
    showing,
    zones_note,
    zones_of,
)
from nds_plugin.records.staging import free_stem
from nds_plugin.translation import tr

RESULTS_FOLDER = "Crop stress"
_THRESHOLD = "nds/v1/threshold"


@dataclass(frozen=True)
class Output:
    """One file of a run, as a layer."""

    file: str
    name: str
    style: Callable[[QgsMapLayer], None]

    def dress(self, layer: QgsMapLayer) -> None:
        layer.setCustomProperty(IS_RESULT, True)
        self.style(layer)


def new_run_folder(stem: str) -> Path:
    """Beside the project, or in Documents while it is unsaved."""
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    home = Path(QgsProject.instance().homePath() or documents, RESULTS_FOLDER)
    return home / free_stem(stem, home)


def models_folder() -> Path:
    """Taught models serve every project, and outlast the plugin's own folder."""
    return Path(QgsApplication.qgisSettingsDirPath(), "crop-stress-models")


def show_threshold(zones: QgsVectorLayer, threshold: float) -> None:
    """Recolours the run's probability for `threshold`, and shows the patches that go with `zones`."""
    run, patches = layer_file(zones).parent, patches_layer(zones)
    for layer in showing(run / results.PROBABILITY_FILE):
        if layer.isValid() and float(layer.customProperty(_THRESHOLD, THRESHOLD.default)) != threshold:
            layer.setCustomProperty(_THRESHOLD, threshold)
            styles.style_probability(layer, threshold)
    for layer in showing(run / results.STRESS_FILE, *(run / results.PATCHES_FOLDER).glob("*.gpkg")):
        if patches.isValid() and layer_file(layer) != layer_file(patches):
            layer.setDataSource(patches.source(), layer.name(), "ogr")


def run_outputs(run: Run, field: str = "") -> list[Output]:
    """Lowest first, so the zones come last."""
    title = f"{field}: {run.title}" if field else run.title
    return [
        Output(results.PROBABILITY_FILE, tr("Probability of stress"), styles.style_probability),
        Output(results.STRESS_FILE, tr("Stress patches"), styles.style_patches),
        Output(results.MARKS_FILE, tr("Scouting marks"), styles.style_marks),
        zones_output(ZonesNote(title, run.ahead > 0, run.zoning)),
    ]


def zones_output(note: ZonesNote) -> Output:
    def style(zones: QgsVectorLayer) -> None:
        zones.setCustomProperty(ZONES_NOTE, encode(replace(note, as_drawn=fingerprint(zones.getFeatures()))))
        styles.style_zones(zones, note.zoning.settings.classes)

    return Output(note.zoning.file, tr("Zones: {0}").format(note.title), style)


def add_run(folder: Path, run: Run, field: str = "") -> QgsVectorLayer:
    """Returns the zones."""
    group = QgsProject.instance().layerTreeRoot().insertGroup(0, f"{field}: {run.title}" if field else run.title)
    group.setCustomProperty(IS_RESULT, True)
    *_, zones = [_add(folder, output, group) for output in run_outputs(run, field)]
    reveal(zones)
    return zones


def add_zones(folder: Path, note: ZonesNote, group: QgsLayerTreeGroup) -> QgsVectorLayer:
    reveal(zones := _add(folder, zones_output(note), group))
    return zones


def add_change(forecast: Path, change: Change) -> None:
    if (zones := zones_of(forecast)) is not None:
        _add(forecast, Output(change.file, tr("New since the latest flight"), styles.style_new), group_of(zones.id()))


def add_summary(path: Path) -> None:
    if next(showing(path), None) is None:
        _add(path.parent, Output(path.name, tr("Season"), styles.style_summary), QgsProject.instance().layerTreeRoot())


def retire(layer_id: str) -> None:
    """Zones that new ones replace leave the project, unless they hold hand edits. Their file stays."""
    if (zones := QgsProject.instance().mapLayer(layer_id)) is None:
        return
    if is_edited(zones):
        zones.setName(tr("Edited by hand. {0}").format(zones.name()))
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
            if node.parent().customProperty(IS_RESULT):
                node.parent().setItemVisibilityChecked(False)
                node.parent().setExpanded(False)
    shown.setItemVisibilityCheckedParentRecursive(True)
    shown.parent().setExpanded(True)


def _add(folder: Path, output: Output, group: QgsLayerTreeGroup) -> QgsMapLayer:
    layer = (QgsRasterLayer if output.file.endswith(".tif") else QgsVectorLayer)(str(folder / output.file), output.name)
    output.dress(layer)
    group.insertLayer(0, QgsProject.instance().addMapLayer(layer, False))
    return layer
