"""The user's machines, by name."""

from dataclasses import dataclass

from qgis.PyQt.QtWidgets import QComboBox, QInputDialog, QToolButton, QWidget

from nds_plugin.settings import recall, recall_named, remember, remember_named
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import NumberBox, narrow, row


@dataclass(frozen=True)
class Machine:
    boom_m: float
    section_m: float


class MachineBox(QWidget):
    """It names a machine only while the widths are that machine's."""

    def __init__(self, boom: NumberBox, section: NumberBox) -> None:
        super().__init__()
        self._boom, self._section = boom, section
        self.names, self.save, self.forget = narrow(QComboBox()), QToolButton(), QToolButton()
        self.save.setText(tr("Save…"))
        self.forget.setText(tr("Forget"))
        self.setLayout(row(self.names, self.save, self.forget, stretch=0))
        self.names.activated.connect(lambda: self._choose(self.names.currentData()))
        self.save.clicked.connect(self._ask_name)
        self.forget.clicked.connect(lambda: self._keep(self.names.currentData(), None))
        for box in (boom, section):
            box.valueChanged.connect(self._refresh)
        self._refresh()

    def save_as(self, name: str) -> None:
        self._keep(name, self._widths())

    def _widths(self) -> Machine:
        return Machine(self._boom.number() or 0, self._section.number() or 0)

    def _ask_name(self) -> None:
        name, given = QInputDialog.getText(self, tr("Machine"), tr("Name these widths"), text=self.names.currentData())
        if given and name.strip():
            self.save_as(name.strip())

    def _keep(self, name: str, machine: Machine | None) -> None:
        machines = recall_named("machines", Machine) | {name: machine}
        remember_named("machines", {name: machine for name, machine in machines.items() if machine})
        self._choose(name)

    def _choose(self, name: str) -> None:
        if machine := recall_named("machines", Machine).get(name):
            self._boom.set_number(machine.boom_m)
            self._section.set_number(machine.section_m)
        remember("machine", name)
        self._refresh()

    def _refresh(self) -> None:
        machines = recall_named("machines", Machine)
        if machines.get(recall("machine", "")) != self._widths():
            remember("machine", "")
        self.names.clear()
        self.names.addItem(tr("Unnamed"), "")
        for name in sorted(machines):
            self.names.addItem(name, name)
        self.names.setCurrentIndex(self.names.findData(recall("machine", "")))
        self.forget.setEnabled(self.names.currentIndex() > 0)
