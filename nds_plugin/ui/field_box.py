"""The field that the next run is for: one that is known, or the name of a new one."""

from pathlib import Path

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox

from nds_plugin.layers.fields import Ground, field_on, free_name, known_fields, new_folder
from nds_plugin.records.field import Field
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import narrow


class FieldBox(QComboBox):
    """It follows the ground that is chosen, unless the user has typed a name."""

    chosen = pyqtSignal()  # by the user

    def __init__(self) -> None:
        super().__init__()
        self._fields: list[Field] = []
        self._is_typed = False
        self._before = (-1, "")  # the row and the name that a pick from the list replaces
        self.setEditable(True)
        self.setCompleter(None)  # or North would turn into North 40 while it is typed
        narrow(self).setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.lineEdit().setPlaceholderText(tr("Its name"))
        self.setToolTip(tr("A field remembers its boundary, marks, no-spray areas and prescriptions from run to run."))
        self.lineEdit().textEdited.connect(self._note_typing)
        self.activated.connect(lambda: self.chosen.emit())

    @property
    def name(self) -> str:
        """As it is shown."""
        return str(self.currentText()).strip()

    @property
    def known(self) -> Field | None:
        """The field with that name; None if it is new. Of two with one name, it is the one that was picked."""
        picked = [self._fields[self.currentIndex()]] if self.currentIndex() >= 0 else []
        return next(
            (field for field in (*picked, *self._fields) if field.name.casefold() == self.name.casefold()), None
        )

    def folder(self) -> Path:
        """The field's folder, which is not made yet if the field is new."""
        return self.known.folder if self.known else new_folder(self.name)

    def show_field(self, field: Field | None) -> None:
        """Names that field, or none."""
        self._is_typed = False
        self._fields = known_fields()
        if field and field.folder.resolve() not in (other.folder.resolve() for other in self._fields):
            self._fields.append(field)
        self.clear()
        self.addItems([known.name for known in self._fields])
        folders = [known.folder.resolve() for known in self._fields]
        self.setCurrentIndex(folders.index(field.folder.resolve()) if field else -1)
        self.settle()

    def settle(self) -> None:
        """Takes the name that is shown for the field in hand."""
        self._before = (self.currentIndex(), self.name)

    def go_back(self) -> None:
        """Names the field in hand again, in place of one that the user has just picked."""
        row, name = self._before
        self.setCurrentIndex(row)
        self.setEditText(name)

    def suits(self, ground: Ground, flights: list[Path]) -> bool:
        """Whether the field that is named is the one that `follow` would name."""
        return self.known is not None and field_on(ground, flights, self._fields, self.known) is self.known

    def follow(self, ground: Ground, flights: list[Path]) -> Field | None:
        """Names the field that lies on `ground`, or suggests a name. Returns any that a typed name passes by."""
        current = Field(self.known.folder) if self.known else None
        fields = known_fields()
        found = field_on(ground, flights, fields, current)
        if self._is_typed and self.name:
            return None if current else found
        self.show_field(found)
        if not self.known:
            self.setEditText(free_name(ground.name, fields))
            self.settle()
        return None

    def _note_typing(self) -> None:
        self._is_typed = True
        self.settle()
