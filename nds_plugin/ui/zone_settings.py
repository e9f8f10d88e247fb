"""The settings that shape zones. The machine's widths are remembered."""

from dataclasses import replace

from qgis.core import Qgis, QgsProject, QgsVectorLayer
from qgis.gui import QgsCheckableComboBox, QgsCollapsibleGroupBoxBasic
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QFormLayout

from nds_plugin.jobs import options
from nds_plugin.jobs.codec import decode
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.layers.inputs import shapes_near
from nds_plugin.layers.results import ZonesNote, is_result
from nds_plugin.settings import recall, remember
from nds_plugin.ui.widgets import LayerBox, NumberBox, tr

AB_LINE_REACH_M = 100


class ZoneSettingsBox(QgsCollapsibleGroupBoxBasic):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.numbers = {
            "boom_m": NumberBox(options.BOOM),
            "section_m": NumberBox(options.SECTION),
            "heading_deg": NumberBox(options.HEADING, tr("Along the long edge")),
            "classes": NumberBox(options.CLASSES, decimals=0),
            "threshold": NumberBox(options.THRESHOLD),
            "min_area_ha": NumberBox(options.MIN_AREA),
            "margin_m": NumberBox(options.MARGIN),
            "check_strips": NumberBox(options.CHECK_STRIPS, decimals=0),
            "setback_m": NumberBox(options.SETBACK),
        }
        self.ab_line = LayerBox(Qgis.LayerFilter.LineLayer, tr("None"))
        self.ab_line.setToolTip(options.AB_LINE_HELP)
        self.no_spray = QgsCheckableComboBox()
        self.no_spray.setDefaultText(tr("None"))
        self.no_spray.setToolTip(options.NO_SPRAY_HELP)
        self.whole_boom = QCheckBox(tr("One rate across the whole boom"))
        self.whole_boom.setToolTip(options.WHOLE_BOOM_HELP)
        for name in ("boom_m", "section_m"):
            self.numbers[name].setValue(recall(name, self.numbers[name].value()))
            self.numbers[name].valueChanged.connect(lambda width, name=name: remember(name, width))
        form = QFormLayout(self)
        form.setVerticalSpacing(2)
        for box in self.numbers.values():
            form.addRow(box.label, box)
            box.valueChanged.connect(self._announce)
        form.insertRow(2, tr("AB line"), self.ab_line)
        form.insertRow(5, self.whole_boom)
        form.insertRow(form.rowCount() - 1, tr("No-spray layers"), self.no_spray)
        for signal in (self.whole_boom.toggled, self.ab_line.switched, self.no_spray.checkedItemsChanged):
            signal.connect(self._announce)
        self.setCollapsed(True)
        self._announce()

    @property
    def ab_layer_id(self) -> str | None:
        return None if (layer := self.ab_line.currentLayer()) is None else str(layer.id())

    @property
    def no_spray_ids(self) -> tuple[str, ...]:
        return tuple(self.no_spray.checkedItemsData())

    def read(self, field: QgsVectorLayer | None = None) -> ZoneSettings:
        """With the AB line and no-spray areas near `field`, once there is one."""
        values = {name: box.number() for name, box in self.numbers.items()}
        settings = decode(ZoneSettings, values | {"whole_boom": self.whole_boom.isChecked()})
        if field is None:
            return settings
        layers = map(QgsProject.instance().mapLayer, self.no_spray_ids)
        shapes = [shape for layer in layers for shape in shapes_near(layer, field, 2 * settings.setback_m + 1)]
        return replace(settings, ab_line=self._ab_line_of(field), no_spray=tuple(sorted(shapes)))

    def show_note(self, note: ZonesNote) -> None:
        for name, box in self.numbers.items():
            box.set_number(getattr(note.zoning.settings, name))
        self.whole_boom.setChecked(note.zoning.settings.whole_boom)
        self.ab_line.setLayer(QgsProject.instance().mapLayer(note.ab_layer or ""))
        self.list_layers(note.no_spray_layers)

    def list_layers(self, ticked: tuple[str, ...]) -> None:
        self.no_spray.clear()
        for layer in QgsProject.instance().mapLayers().values():
            if isinstance(layer, QgsVectorLayer) and layer.isSpatial() and not is_result(layer):
                state = Qt.CheckState.Checked if layer.id() in ticked else Qt.CheckState.Unchecked
                self.no_spray.addItemWithCheckState(layer.name(), state, layer.id())

    def _ab_line_of(self, field: QgsVectorLayer) -> str | None:
        if (layer := self.ab_line.currentLayer()) is None:
            return None
        lines = shapes_near(layer, field, AB_LINE_REACH_M, selected_only=layer.selectedFeatureCount() > 0)
        if len(lines) != 1:
            raise NdsError(
                tr("{0} has {1} lines at this field: select its one AB line.").format(layer.name(), len(lines))
            )
        return lines[0]

    def _announce(self) -> None:
        widths = self.numbers["boom_m"].value(), self.numbers["section_m"].value()
        self.setTitle(tr("Settings: {0:g} m boom, {1:g} m sections").format(*widths))
        self.numbers["heading_deg"].setEnabled(self.ab_layer_id is None)
        self.changed.emit()
