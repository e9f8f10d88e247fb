"""Runs in the project: a layer group each, which remembers enough to be zoned and exported after reopening."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from qgis.core import QgsApplication, QgsLayerTreeGroup, QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QStandardPaths

from nds_plugin.jobs import results
from nds_plugin.jobs.codec import decode, encode
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.jobs.results import Change, Run, Zoning
from nds_plugin.jobs.staging import free_stem
from nds_plugin.layers import styles
from nds_plugin.layers.inputs import fingerprint, layer_file
from nds_plugin.translation import tr

RESULTS_FOLDER = "Crop stress"
_IS_RESULT = "nds/v1/result"
_ZONES_NOTE = "nds/v1/zones"
_THRESHOLD = "nds/v1/threshold"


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


@dataclass(frozen=True)
class Output:
    """One file of a run, as a layer."""

    file: str
    name: str
    style: Callable[[QgsMapLayer], None]

    def dress(self, layer: QgsMapLayer) -> None:
        layer.setCustomProperty(_IS_RESULT, True)
        self.style(layer)


def new_run_folder(stem: str) -> Path:
    """Beside the project, or in Documents while it is unsaved."""
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    home = Path(QgsProject.instance().homePath() or documents, RESULTS_FOLDER)
    return home / free_stem(stem, home)


def models_folder() -> Path:
    """Taught models serve every project, and outlast the plugin's own folder."""
    return Path(QgsApplication.qgisSettingsDirPath(), "crop-stress-models")


def is_result(layer: QgsMapLayer) -> bool:
    return bool(layer.customProperty(_IS_RESULT))


def could_be_flight(layer: QgsMapLayer) -> bool:
    """Not a base map, which is often in the same group."""
    return isinstance(layer, QgsRasterLayer) and layer.providerType() == "gdal" and not is_result(layer)


def zones_note(layer: QgsMapLayer | None) -> ZonesNote | None:
    stored = layer is not None and layer.customProperty(_ZONES_NOTE)
    return decode(ZonesNote, json.loads(stored)) if stored else None


def is_edited(zones: QgsVectorLayer) -> bool:
    note = zones_note(zones)
    return note is None or note.as_drawn != fingerprint(zones.getFeatures())


def run_layer(zones: QgsVectorLayer, file: str) -> QgsVectorLayer:
    """Another vector layer of the same run: the one in the project if it is still there."""
    path = layer_file(zones).with_name(file)
    shown = next(_shown(path), None)
    return QgsVectorLayer(str(path)) if shown is None else shown


def patches_layer(zones: QgsVectorLayer) -> QgsVectorLayer:
    """At the zones' own threshold. It is not the project's layer."""
    own = results.patches_beside(layer_file(zones))
    return QgsVectorLayer(str(own if own.exists() else layer_file(zones).with_name(results.STRESS_FILE)))


def show_threshold(zones: QgsVectorLayer, threshold: float) -> None:
    """Recolours the run's probability for `threshold`, and shows the patches that go with `zones`."""
    run, patches = layer_file(zones).parent, patches_layer(zones)
    for layer in _shown(run / results.PROBABILITY_FILE):
        if layer.isValid() and float(layer.customProperty(_THRESHOLD, THRESHOLD.default)) != threshold:
            layer.setCustomProperty(_THRESHOLD, threshold)
            styles.style_probability(layer, threshold)
    for layer in _shown(run / results.STRESS_FILE, *(run / results.PATCHES_FOLDER).glob("*.gpkg")):
        if patches.isValid() and layer_file(layer) != layer_file(patches):
            layer.setDataSource(patches.source(), layer.name(), "ogr")


def zones_of(run: Path) -> QgsVectorLayer | None:
    """The topmost in the project."""
    return next((zones for zones in _all_zones() if layer_file(zones).parent == run), None)


def partner_of(run: Run) -> Path | None:
    """The folder of a detection that goes with this forecast, or the other way round."""
    for folder in (layer_file(zones).parent for zones in _all_zones()):
        with suppress(NdsError):
            other = results.read_run(folder)
            alike = ((one.flights, one.model_sha256, one.zoning.field_ha) for one in (run, other))
            if bool(other.ahead) != bool(run.ahead) and next(alike) == next(alike):
                return folder
    return None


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
        zones.setCustomProperty(_ZONES_NOTE, encode(replace(note, as_drawn=fingerprint(zones.getFeatures()))))
        styles.style_zones(zones, note.zoning.settings.classes)

    return Output(note.zoning.file, tr("Zones: {0}").format(note.title), style)


def add_run(folder: Path, run: Run, field: str = "") -> QgsVectorLayer:
    """Returns the zones."""
    group = QgsProject.instance().layerTreeRoot().insertGroup(0, f"{field}: {run.title}" if field else run.title)
    group.setCustomProperty(_IS_RESULT, True)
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
    if next(_shown(path), None) is None:
        _add(path.parent, Output(path.name, tr("Season"), styles.style_summary), QgsProject.instance().layerTreeRoot())


def group_of(layer_id: str) -> QgsLayerTreeGroup:
    root = QgsProject.instance().layerTreeRoot()
    return node.parent() if (node := root.findLayer(layer_id)) else root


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
            if node.parent().customProperty(_IS_RESULT):
                node.parent().setItemVisibilityChecked(False)
                node.parent().setExpanded(False)
    shown.setItemVisibilityCheckedParentRecursive(True)
    shown.parent().setExpanded(True)


def _all_zones() -> Iterator[QgsVectorLayer]:
    return filter(zones_note, (node.layer() for node in QgsProject.instance().layerTreeRoot().findLayers()))


def _shown(*paths: Path) -> Iterator[QgsMapLayer]:
    ours = filter(is_result, QgsProject.instance().mapLayers().values())
    return (layer for layer in ours if layer_file(layer) in paths)


def _add(folder: Path, output: Output, group: QgsLayerTreeGroup) -> QgsMapLayer:
    layer = (QgsRasterLayer if output.file.endswith(".tif") else QgsVectorLayer)(str(folder / output.file), output.name)
    output.dress(layer)
    group.insertLayer(0, QgsProject.instance().addMapLayer(layer, False))
    return layer
