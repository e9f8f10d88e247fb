"""The settings that shape zones. The machine and the units are remembered."""

from dataclasses import replace

from qgis.core import Qgis, QgsProject, QgsVectorLayer
from qgis.gui import QgsCheckableComboBox, QgsCollapsibleGroupBoxBasic
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QComboBox, QFormLayout

from nds_plugin.agronomy.measures import METRIC, US
from nds_plugin.jobs import options
from nds_plugin.jobs.codec import decode
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.layers.inputs import ab_line_near, no_spray_near
from nds_plugin.layers.runs import ZonesNote, is_result
from nds_plugin.settings import measures, recall, remember
from nds_plugin.translation import tr
from nds_plugin.ui.machine_box import MachineBox
from nds_plugin.ui.widgets import LayerBox, NumberBox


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
        self.ab_line.setToolTip(tr(options.AB_LINE_HELP))
        self.no_spray = QgsCheckableComboBox()
        self.no_spray.setDefaultText(tr("None"))
        self.no_spray.setToolTip(tr(options.NO_SPRAY_HELP))
        self.whole_boom = QCheckBox(tr("One rate across the whole boom"))
        self.whole_boom.setToolTip(tr(options.WHOLE_BOOM_HELP))
        for name in ("boom_m", "section_m"):
            self.numbers[name].set_number(recall(name, float(self.numbers[name].number() or 0)))
            self.numbers[name].valueChanged.connect(
                lambda _, name=name: remember(name, self.numbers[name].number() or 0)
            )
        self.machine = MachineBox(self.numbers["boom_m"], self.numbers["section_m"])
        self.units = QComboBox()
        self.units.addItem(tr("Hectares and metres"), METRIC.area_unit)
        self.units.addItem(tr("Acres and feet"), US.area_unit)
        self.units.setCurrentIndex(self.units.findData(measures().area_unit))
        self.units.currentIndexChanged.connect(self._change_units)
        form = QFormLayout(self)
        form.setVerticalSpacing(2)
        for box in self.numbers.values():
            form.addRow(box.label, box)
            box.valueChanged.connect(self._announce)
        form.insertRow(2, tr("AB line"), self.ab_line)
        form.insertRow(5, self.whole_boom)
        form.insertRow(form.rowCount() - 1, tr("No-spray layers"), self.no_spray)
        form.insertRow(0, tr("Machine"), self.machine)
        form.addRow(tr("Units"), self.units)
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
        line = None if (lines := self.ab_line.currentLayer()) is None else ab_line_near(lines, field)
        return replace(settings, ab_line=line, no_spray=no_spray_near(layers, field, settings.setback_m))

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

    def _change_units(self) -> None:
        remember("area_unit", self.units.currentData())
        for box in self.numbers.values():
            box.follow_measures()
        self._announce()

    def _announce(self) -> None:
        widths = (measures().length(self.numbers[name].number() or 0) for name in ("boom_m", "section_m"))
        self.setTitle(tr("Settings: {0} boom, {1} sections").format(*widths))
        self.numbers["heading_deg"].setEnabled(self.ab_layer_id is None)
        self.changed.emit()
