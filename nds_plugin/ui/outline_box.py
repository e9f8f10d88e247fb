"""The field's outline where no layer gives it: click one that was found in the imagery, and correct it."""

from qgis.core import QgsGeometry, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QLabel, QPushButton

from nds_plugin.layers import shapes
from nds_plugin.layers.inputs import wgs84
from nds_plugin.records.field import Field
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.drawing import DrawButton, may_lose_drawing
from nds_plugin.ui.map_tools import PickTool, Spotlight, zoom_to
from nds_plugin.ui.widgets import Card, Message, row

FOUND_COLOUR = "#ffa000"


class OutlineBox(Card):
    """What the user chooses here is the next run's boundary, which its field then remembers."""

    changed = pyqtSignal()

    def __init__(self, canvas: QgsMapCanvas, message: Message) -> None:
        self.label = QLabel(wordWrap=True)
        self.mine = QPushButton(tr("This is my field"))
        self.add = DrawButton("", canvas, message)
        self.cut = DrawButton(tr("Cut out"), canvas, message)
        self.another = QPushButton(tr("Another field"), toolTip=tr("Choose among the fields that the flights show."))
        super().__init__(self.label, row(self.mine, self.add, self.cut, self.another))
        self._canvas = canvas
        self._found: list[QgsGeometry] = []
        self._clicked: list[int] = []  # places in those
        self._parts: list[QgsGeometry] = []  # as the user has chosen and corrected them
        self._remembered: list[QgsGeometry] = []
        self._is_on_show = False
        self.seeks_another = False  # than the field that is known to lie here
        self._pick = PickTool(canvas)
        self._found_light = Spotlight(canvas, FOUND_COLOUR, width=2)
        self._light = Spotlight(canvas)
        self._pick.picked.connect(lambda: self.toggle(self._pick.nearest(self._found, wgs84())))
        self.destroyed.connect(self._pick.deleteLater)
        self.mine.clicked.connect(lambda: self.toggle(0))
        self.add.drawn.connect(lambda ground: self.correct(shapes.with_ground(self._outline(), ground)))
        self.cut.drawn.connect(lambda ground: self.correct(shapes.without_ground(self._outline(), ground)))
        self.another.clicked.connect(self._seek_another)
        self._refresh()

    @property
    def corrected(self) -> list[QgsGeometry]:
        """The outline, if the user has added ground or cut some out."""
        return [] if self._clicked else self._parts

    def layer(self) -> QgsVectorLayer | None:
        """The outline that the user has chosen here, if any."""
        return shapes.shapes_layer(self._parts) if self._parts else None

    def show_found(self, found: tuple[str, ...], field: Field | None) -> None:
        """Offers the outlines that a check has found, as WKT, or shows the one that `field` remembers."""
        if not self._parts:
            has_own = field is not None and field.record.boundary is not None and not self.seeks_another
            self._remembered = list(map(QgsGeometry.fromWkt, field.record.outline)) if field and has_own else []
            is_new_choice = self.seeks_another and found and not self._found
            self._found = list(map(QgsGeometry.fromWkt, found))
            if is_new_choice:
                zoom_to(self._canvas, QgsGeometry.collectGeometry(self._found), wgs84())
        self._refresh()

    def forget(self) -> None:
        """Lets go of the choice, as other ground is in hand or the field has it now."""
        self._clicked = []
        self._parts = []
        self.seeks_another = False
        self.show_found((), None)

    def take_up(self, is_on_show: bool) -> None:
        """It draws on the map and takes its clicks only while its step is on show."""
        self._is_on_show = is_on_show
        for button in (self.add, self.cut):
            button.put_away()
        self._refresh()

    def _outline(self) -> list[QgsGeometry]:
        is_plain = len(self._found) == 1
        return self._parts or self._remembered or (self._found if is_plain else [])

    def toggle(self, place: int | None) -> None:
        """Takes one of the found outlines into the field, or out of it again."""
        if place is not None:
            self._clicked = sorted(set(self._clicked) ^ {place})
            clicked = [self._found[number] for number in self._clicked]
            self._use([shapes.as_one(clicked)] if clicked else [])

    def correct(self, parts: list[QgsGeometry]) -> None:
        """Takes these as the outline, in place of any that was found."""
        self._found = []  # or a stray click would undo the correction
        self._clicked = []
        self._use(parts)

    def _use(self, parts: list[QgsGeometry]) -> None:
        self._parts = parts
        self._refresh()
        self.changed.emit()

    def _seek_another(self) -> None:
        if self.corrected and not may_lose_drawing(self):
            return
        self.forget()
        self.seeks_another = True
        self.changed.emit()

    def _refresh(self) -> None:
        settled = self._parts or self._remembered
        area = measures().area(shapes.hectares(self._outline()))
        if self._parts:
            self.label.setText(tr("Your outline, of {0}. Detect will remember it.").format(area))
        elif self._remembered:
            self.label.setText(tr("The field remembers its outline, of {0}.").format(area))
        elif len(self._found) == 1:
            self.label.setText(tr("A field of {0} was found. Is its outline right?").format(area))
        else:
            self.label.setText(tr("{0} fields were found. Click yours on the map.").format(len(self._found)))
        self.show_as_question(not settled)
        self.mine.setVisible(not settled and len(self._found) == 1)
        self.add.setText(tr("Add ground") if self._outline() else tr("Draw it instead"))
        self.cut.setVisible(bool(self._outline()))
        self.another.setVisible(bool(settled))
        self.setVisible(bool(settled or self._found))
        is_drawing = self.add.isChecked() or self.cut.isChecked()
        if not is_drawing:
            self._pick.use(self._is_on_show and len(self._found) > 1)
        self._found_light.show(self._found if self._is_on_show else [], wgs84())
        self._light.show(settled if self._is_on_show else [], wgs84())
