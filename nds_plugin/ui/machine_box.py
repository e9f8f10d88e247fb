"""The user's machines, by name."""

from contextlib import suppress
from dataclasses import replace

from qgis.PyQt.QtWidgets import QComboBox, QInputDialog, QToolButton, QWidget

from nds_plugin.agronomy.machines import Machine
from nds_plugin.jobs.errors import NdsError
from nds_plugin.settings import current_machine, forget_machine, remember_machine, saved_machines
from nds_plugin.translation import tr
from nds_plugin.ui.number_box import NumberBox
from nds_plugin.ui.widgets import narrow, row


class MachineBox(QWidget):
    """It names a machine only while the widths are that machine's. Its limits stay until another is chosen."""

    def __init__(self, boom: NumberBox, section: NumberBox) -> None:
        super().__init__()
        self._boom = boom
        self._section = section
        self._is_showing = False
        self.names = narrow(QComboBox())
        self.save = QToolButton(text=tr("Save…"))
        self.forget = QToolButton(text=tr("Forget"))
        self.setLayout(row(self.names, self.save, self.forget, stretch=0))
        self.names.activated.connect(self._choose)
        self.save.clicked.connect(self._ask_name)
        self.forget.clicked.connect(self._forget)
        self._show(current_machine() or Machine())
        for box in (boom, section):
            box.changed.connect(self._take_widths)

    def use(self, machine: Machine) -> None:
        """Makes it the user's machine."""
        remember_machine(machine)
        self._show(machine)

    def show_widths(self, boom_m: float, section_m: float) -> None:
        """Turns, for now, to the machine that earlier zones were drawn for."""
        machines = (self.machine, *saved_machines().values())
        alike = (machine for machine in machines if (machine.boom_m, machine.section_m) == (boom_m, section_m))
        self._show(next(alike, replace(self.machine, name="", boom_m=boom_m, section_m=section_m)))

    def _show(self, machine: Machine) -> None:
        self.machine = machine
        self._is_showing = True
        self._boom.set_number(machine.boom_m)
        self._section.set_number(machine.section_m)
        self._is_showing = False
        self.names.clear()
        self.names.addItem(tr("Unnamed"), "")
        for name in sorted(saved_machines()):
            self.names.addItem(name, name)
        self.names.setCurrentIndex(self.names.findData(machine.name))
        self.forget.setEnabled(bool(machine.name))

    def _take_widths(self) -> None:
        with suppress(NdsError):  # the zones say what is wrong
            typed = replace(self.machine, boom_m=self._boom.number() or 0, section_m=self._section.number() or 0)
            if typed != self.machine and not self._is_showing:
                self.use(replace(typed, name=""))

    def _choose(self) -> None:
        self.use(saved_machines().get(self.names.currentData(), replace(self.machine, name="")))

    def _ask_name(self) -> None:
        name, is_given = QInputDialog.getText(self, tr("Machine"), tr("Name this machine"), text=self.machine.name)
        if is_given and name.strip():
            self.use(replace(self.machine, name=name.strip()))

    def _forget(self) -> None:
        forget_machine(self.machine.name)
        self.use(replace(self.machine, name=""))
