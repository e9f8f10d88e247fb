"""Putting runs in the project: a layer group each, which remembers enough to be zoned and exported later."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from qgis.core import (
    QgsApplication,
    QgsLayerTreeGroup,
    QgsLayerTreeLayer,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

from nds_plugin.jobs.codec import encode
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.jobs.photos import photo_file
from nds_plugin.jobs.results import Change, Run
from nds_plugin.layers import runs, styles
from nds_plugin.layers.inputs import fingerprint, layer_file
from nds_plugin.layers.runs import IS_RESULT, ZONES_NOTE, ZonesNote, showing
from nds_plugin.records import run as files
from nds_plugin.records.field import Field, field_of
from nds_plugin.translation import tr

_THRESHOLD = "nds/v1/threshold"


@dataclass(frozen=True)
class Output:
    """One file of a run, as a layer."""

    path: Path
    name: str
    style: Callable[[QgsMapLayer], None]
    is_shown: bool = True

    def dress(self, layer: QgsMapLayer) -> None:
        """Styles the file's layer, and marks it as ours."""
        layer.setCustomProperty(IS_RESULT, True)
        self.style(layer)

    def arrange(self, node: QgsLayerTreeLayer) -> None:
        """Sets up the layer's place in the Layers panel."""
        node.setItemVisibilityChecked(self.is_shown)
        node.setExpanded(self.is_shown)
        if isinstance(node.layer(), QgsRasterLayer):
            styles.drop_band_name(node)


def models_folder() -> Path:
    """Where taught models are kept. They serve every project, and outlast the plugin's own folder."""
    return Path(QgsApplication.qgisSettingsDirPath(), "crop-stress-models")


def show_threshold(zones: QgsVectorLayer, threshold: float) -> None:
    """Recolours the run's probability for `threshold`, and shows the patches that go with `zones`."""
    run = layer_file(zones).parent
    patches = files.patches_of(layer_file(zones))
    for layer in showing(run / files.PROBABILITY_FILE):
        if layer.isValid() and float(layer.customProperty(_THRESHOLD, THRESHOLD.default)) != threshold:
            layer.setCustomProperty(_THRESHOLD, threshold)
            styles.style_probability(layer, threshold)
    for layer in showing(run / files.STRESS_FILE, *(run / files.PATCHES_FOLDER).glob("*.gpkg")):
        if patches.exists() and layer_file(layer) != patches:
            layer.setDataSource(str(patches), layer.name(), "ogr")


def show_marks(run: Path, field: Field) -> None:
    """Shows the field's marks as they are now, also for a run that has joined the field since it was added."""
    if run.resolve() != field.folder.resolve():
        for layer in showing(run / files.MARKS_FILE):
            layer.setDataSource(str(field.marks_file), layer.name(), "ogr")
    for layer in showing(field.marks_file):
        if not layer.isEditable():
            layer.reload()
            layer.triggerRepaint()


def restore_marks(zones: QgsVectorLayer, field: Field) -> None:
    """Adds the field's marks to the group of `zones`, if the user has removed them from it."""
    group = runs.group_of(zones.id())
    if all(group.findLayer(layer) is None for layer in showing(field.marks_file)):
        _add(_marks_output(field), group, place=1)


def _marks_output(field: Field) -> Output:
    return Output(field.marks_file, tr("Scouting marks"), styles.style_marks)


def run_title(folder: Path, run: Run, field_name: str = "") -> str:
    """The field, and what the run shows of it. A run that is its own field goes by its folder."""
    field = field_of(files.RunFolder.open(folder))
    alike = [other.id for other in runs.records_of(field).values() if other.title == run.title]
    again = tr(", run {0}").format(alike.index(run.id) + 1) if run.id in alike[1:] else ""
    return f"{field_name or field.name or folder.name}: {run.title}{again}"


def run_outputs(folder: Path, run: Run, title: str) -> list[Output]:
    """The run's layers, lowest first, so the zones come last."""
    measured = []
    if run.sufficiency:
        name = tr("Sufficiency: {0}").format(run.sufficiency.latest.index)
        measured = [Output(folder / files.SUFFICIENCY_FILE, name, styles.style_sufficiency, is_shown=False)]
    return [
        *measured,
        Output(folder / files.PROBABILITY_FILE, tr("Probability of stress"), styles.style_probability, is_shown=False),
        Output(folder / files.STRESS_FILE, tr("Stress patches"), styles.style_patches),
        _marks_output(field_of(files.RunFolder.open(folder))),
        zones_output(folder, ZonesNote(title, run.zoning)),
    ]


def zones_output(folder: Path, note: ZonesNote) -> Output:
    """The zones that `note` describes, which will carry it."""

    def style(zones: QgsVectorLayer) -> None:
        zones.setCustomProperty(ZONES_NOTE, encode(replace(note, as_drawn=fingerprint(zones.getFeatures()))))
        styles.style_zones(zones, [grade.name for grade in runs.classes_of(note.zoning)])

    return Output(folder / note.zoning.file, tr("Zones: {0}").format(note.title), style)


def add_run(folder: Path, run: Run, field_name: str = "") -> QgsVectorLayer:
    """Adds a group for the run, and returns its zones."""
    title = run_title(folder, run, field_name)
    group = QgsProject.instance().layerTreeRoot().insertGroup(0, title)
    group.setCustomProperty(IS_RESULT, True)
    *_, zones = [_add(output, group) for output in run_outputs(folder, run, title)]
    reveal(zones)
    return zones


def add_zones(folder: Path, note: ZonesNote, group: QgsLayerTreeGroup) -> QgsVectorLayer:
    """Adds further zones of a run, and shows them alone."""
    zones = _add(zones_output(folder, note), group)
    reveal(zones)
    return zones


def add_change(forecast: Path, change: Change) -> None:
    """Adds what is new in a forecast to its group."""
    zones = runs.zones_of(forecast)
    if zones is not None:
        output = Output(forecast / change.file, tr("New since the latest flight"), styles.style_new)
        _add(output, runs.group_of(zones.id()))


def add_photo(zones: QgsVectorLayer, place: int, title: str) -> None:
    """Adds the photo of one of their run's flights beneath its other layers, unless the project has it."""
    path = layer_file(zones).with_name(photo_file(place))
    if next(showing(path), None) is None:
        output = Output(path, tr("Photo: {0}").format(title), lambda _: None, is_shown=False)
        _add(output, runs.group_of(zones.id()), place=-1)


def retire(layer_id: str) -> None:
    """Takes zones that new ones replace out of the project, unless they hold hand edits. Their file stays."""
    zones = QgsProject.instance().mapLayer(layer_id)
    if zones is None:
        return
    if runs.is_edited(zones):
        zones.setName(tr("Edited by hand. {0}").format(zones.name()))
    else:
        QgsProject.instance().removeMapLayer(layer_id)


def tell_zones_apart() -> None:
    """Adds its file to the name of any zones layer that is named like another, since one is picked by its name."""
    layers = runs.all_zones()
    for parts in (2, 3, None):  # as little of the path as will do
        names = Counter(layer.name() for layer in layers)
        twins = [layer for layer in layers if names[layer.name()] > 1]
        places = ["/".join(layer_file(layer).with_suffix("").parts[-(parts or 0) :]) for layer in twins]
        if len(set(places)) == len(places):
            for layer, place in zip(twins, places, strict=True):
                layer.setName(f"{layer.name()} ({place})")


def reveal(zones: QgsVectorLayer) -> None:
    """Shows these zones and their run alone, so that what is on the map is what will be exported."""
    root = QgsProject.instance().layerTreeRoot()
    shown = root.findLayer(zones)
    if not shown:
        return
    for node in root.findLayers():
        if node is not shown and runs.zones_note(node.layer()):
            node.setItemVisibilityChecked(False)
            if node.parent() is not shown.parent() and node.parent().customProperty(IS_RESULT):
                node.parent().setItemVisibilityChecked(False)
                node.parent().setExpanded(False)
    shown.setItemVisibilityCheckedParentRecursive(True)
    shown.parent().setExpanded(True)


def _add(output: Output, group: QgsLayerTreeGroup, place: int = 0) -> QgsMapLayer:
    kind = QgsRasterLayer if output.path.suffix == ".tif" else QgsVectorLayer
    layer = kind(str(output.path), output.name)
    output.dress(layer)  # first, so that whoever hears of the layer knows it for ours
    node = group.insertLayer(place, QgsProject.instance().addMapLayer(layer, False))
    output.arrange(node)
    return layer
