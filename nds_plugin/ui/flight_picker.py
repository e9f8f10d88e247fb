"""One flight: its layer, thumbnail and date, and its bands when the file does not name them."""

from datetime import date
from pathlib import Path

from qgis.core import Qgis, QgsProject, QgsRasterLayer
from qgis.gui import QgsDateEdit
from qgis.PyQt.QtCore import QDate, Qt, pyqtSignal
from qgis.PyQt.QtGui import QPixmap
from qgis.PyQt.QtWidgets import QComboBox, QGridLayout, QLabel, QWidget

from nds_plugin.jobs.requests import Flight
from nds_plugin.jobs.results import FlightReport
from nds_plugin.layers.inputs import read_flight
from nds_plugin.layers.project_state import ChosenFlight
from nds_plugin.translation import tr
from nds_plugin.ui.widgets import LayerBox, row

THUMBNAIL_PX = 28
BAND_THUMBNAIL_PX = 60  # large enough to judge the colours by


class FlightPicker(QWidget):
    """A date that the user types outlasts the engine's checks."""

    changed = pyqtSignal()

    def __init__(self, empty_text: str) -> None:
        super().__init__()
        self._typed_date: date | None = None
        self._bands: tuple[int, ...] | None = None
        self._showing = False
        self.layers = LayerBox(Qgis.LayerFilter.RasterLayer, empty_text)
        self.thumbnail = QLabel()
        self.thumbnail.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.date = QgsDateEdit()
        self.date.setDisplayFormat("yyyy-MM-dd")
        self.date.setToolTip(tr("The day of the flight, as year-month-day. Correct it if it is wrong."))
        # Room for the date, and for the clear and calendar buttons beside it.
        self.date.setMinimumWidth(self.fontMetrics().horizontalAdvance("0000-00-00") + 4 * self.fontMetrics().height())
        self.bands = [QComboBox() for _ in range(3)]
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(2)
        layout.addWidget(self.thumbnail, 0, 0, 2, 1)
        layout.addWidget(self.layers, 0, 1)
        layout.addWidget(self.date, 0, 2)
        layout.addLayout(row(*self.bands), 1, 1, 1, 2)
        layout.setColumnStretch(1, 1)
        self.layers.switched.connect(self._start_afresh)
        self.date.dateValueChanged.connect(self._take_date)
        for box in self.bands:
            box.activated.connect(self._take_bands)
        self._start_afresh()

    @property
    def layer(self) -> QgsRasterLayer | None:
        """The chosen layer."""
        return self.layers.currentLayer()

    def flight(self) -> Flight:
        """The layer, with what the user has said about it."""
        return read_flight(self.layer, self._typed_date, self._bands)

    def choice(self) -> ChosenFlight:
        """What the project keeps of it."""
        return ChosenFlight(self.layer.id() if self.layer else "", self._typed_date, self._bands)

    def show_choice(self, choice: ChosenFlight) -> None:
        """Chooses a layer again, with what had been said about it."""
        self.layers.setLayer(QgsProject.instance().mapLayer(choice.layer_id))
        if self.layer:
            self._typed_date = None
            self.show_date(choice.date or self.shown_date())
            self._typed_date = choice.date
            self._bands = choice.bands

    def shown_date(self) -> date | None:
        """The date in the box, typed or found."""
        return None if self.date.isNull() else date(*self.date.date().getDate())

    def show_date(self, day: date | None) -> None:
        """Shows a date that was found, unless the user has typed one."""
        if self._typed_date or self.date.hasFocus():
            return
        self._showing = True
        if day:
            self.date.setDate(QDate(day.year, day.month, day.day))
        else:
            self.date.clear()
            self.date.setNullRepresentation(tr("No date"))  # each time, since clear() puts today's date on show
        self._showing = False

    def show_report(self, report: FlightReport, folder: Path) -> None:
        """Shows what the engine learnt. Its thumbnail is in `folder`."""
        self.show_date(report.date)
        if self.bands[0].count() != len(report.band_names) + 1:
            for box, colour in zip(self.bands, (tr("Red?"), tr("Green?"), tr("Blue?")), strict=True):
                box.clear()
                box.addItems([colour, *report.band_names])
                box.setVisible(bool(report.band_names))
            for box, band in zip(self.bands, self._bands or (), strict=False):
                box.setCurrentIndex(band)
        size = BAND_THUMBNAIL_PX if report.band_names else THUMBNAIL_PX
        self.thumbnail.setFixedSize(size, size)
        self.thumbnail.clear()
        if report.thumbnail:
            fit = Qt.AspectRatioMode.KeepAspectRatio
            smooth = Qt.TransformationMode.SmoothTransformation
            self.thumbnail.setPixmap(QPixmap(str(folder / report.thumbnail)).scaled(size, size, fit, smooth))

    def _start_afresh(self) -> None:
        self._typed_date = None
        self._bands = None
        self.show_report(FlightReport(), Path())
        self.date.setEnabled(self.layer is not None)
        self.changed.emit()

    def _take_bands(self) -> None:
        bands = tuple(box.currentIndex() for box in self.bands)
        self._bands = bands if min(bands) > 0 else None
        self.changed.emit()

    def _take_date(self) -> None:
        if not self._showing:
            self._typed_date = self.shown_date()
            self.changed.emit()
