"""The settings that shape zones. The machine's widths are remembered."""

from qgis.core import QgsSettings
from qgis.gui import QgsCollapsibleGroupBoxBasic
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QFormLayout

from nds_plugin.jobs import options
from nds_plugin.jobs.requests import ZoneSettings
from nds_plugin.ui.widgets import NumberBox, tr

_BOOM_SETTING, _SECTION_SETTING = "nds/v1/boom_m", "nds/v1/section_m"


class MachineBox(QgsCollapsibleGroupBoxBasic):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.boom, self.section = NumberBox(options.BOOM), NumberBox(options.SECTION)
        self.heading = NumberBox(options.HEADING, tr("Along the long edge"))
        self.threshold, self.min_area = NumberBox(options.THRESHOLD), NumberBox(options.MIN_AREA)
        self.whole_boom = QCheckBox(tr("One rate across the whole boom"))
        self.whole_boom.setToolTip(options.WHOLE_BOOM_HELP)
        self.boom.setValue(QgsSettings().value(_BOOM_SETTING, options.BOOM.default, float))
        self.section.setValue(QgsSettings().value(_SECTION_SETTING, options.SECTION.default, float))
        form = QFormLayout(self)
        for box in (self.boom, self.section, self.heading, self.threshold, self.min_area):
            form.addRow(box.label, box)
            box.valueChanged.connect(self._announce)
        form.addRow(self.whole_boom)
        self.whole_boom.toggled.connect(self._announce)
        self.setCollapsed(True)
        self._announce()

    def settings(self) -> ZoneSettings:
        return ZoneSettings(
            threshold=self.threshold.value(),
            boom_m=self.boom.value(),
            section_m=self.section.value(),
            heading_deg=self.heading.number(),
            min_area_ha=self.min_area.value(),
            whole_boom=self.whole_boom.isChecked(),
        )

    def show_settings(self, settings: ZoneSettings) -> None:
        self.threshold.setValue(settings.threshold)
        self.boom.setValue(settings.boom_m)
        self.section.setValue(settings.section_m)
        self.heading.set_number(settings.heading_deg)
        self.min_area.setValue(settings.min_area_ha)
        self.whole_boom.setChecked(settings.whole_boom)

    def remember(self) -> None:
        QgsSettings().setValue(_BOOM_SETTING, self.boom.value())
        QgsSettings().setValue(_SECTION_SETTING, self.section.value())

    def _announce(self) -> None:
        self.setTitle(tr("Machine: {0:g} m boom, {1:g} m sections").format(self.boom.value(), self.section.value()))
        self.changed.emit()
