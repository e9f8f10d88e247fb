"""The summary of a batch as a list to work through. A click opens that field's run."""

from pathlib import Path

from qgis.core import QgsCoordinateReferenceSystem, QgsFeature, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtWidgets import QFileDialog, QGroupBox, QLineEdit, QListWidget, QToolButton, QVBoxLayout

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.results import read_run
from nds_plugin.layers.flights import show_latest_flight
from nds_plugin.layers.results import add_run, add_summary
from nds_plugin.layers.runs import zones_of
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.map_tools import zoom_to
from nds_plugin.ui.widgets import row
from nds_plugin.ui.zones_panel import ZonesPanel


class Worklist(QGroupBox):
    def __init__(self, canvas: QgsMapCanvas, zones: ZonesPanel, activity: Activity) -> None:
        super().__init__(tr("Season: most stressed first"))
        self._canvas, self._zones, self._activity = canvas, zones, activity
        self._crs, self._folder = QgsCoordinateReferenceSystem(), Path()
        self._fields: list[QgsFeature] = []
        self.search, self.list, close = QLineEdit(), QListWidget(), QToolButton()
        self.search.setPlaceholderText(tr("Find a field"))
        self.list.setFixedHeight(7 * self.fontMetrics().height())
        close.setText(tr("Close"))
        layout = QVBoxLayout(self)
        layout.setSpacing(2)
        layout.addLayout(row(self.search, close))
        layout.addWidget(self.list)
        self.search.textChanged.connect(self._narrow)
        self.list.currentRowChanged.connect(self._visit)
        activity.busy_changed.connect(self.list.setDisabled)  # or a late result would take the next field's place
        close.clicked.connect(self.hide)
        self.hide()

    def choose(self) -> None:
        title, kind = tr("Choose the summary that nds batch wrote"), f"{tr('Summaries')} (summary*.gpkg)"
        if path := QFileDialog.getOpenFileName(self, title, filter=kind)[0]:
            self.open(Path(path))

    def open(self, path: Path) -> None:
        summary = QgsVectorLayer(str(path))
        if not {"rank", "field", "stressed_ha", "problem", "run"} <= {*summary.fields().names()}:
            problem = tr("{0} is not a season's summary: choose the summary.gpkg of a batch.").format(path.name)
            self._activity.message.say(problem, problem=True)
            return
        self.list.clear()
        self._folder, self._crs = path.parent, summary.crs()
        self._fields = sorted(summary.getFeatures(), key=lambda field: field["rank"])
        for field in self._fields:
            state = tr("not mapped") if field["problem"] else measures().area(field["stressed_ha"])
            self.list.addItem(f"{field['rank']}. {field['field']}: {state}")
        self._narrow()
        add_summary(path)
        self.show()

    def _narrow(self) -> None:
        for number, field in enumerate(self._fields):
            self.list.setRowHidden(number, self.search.text().casefold() not in field["field"].casefold())

    def _visit(self, number: int) -> None:
        if number < 0:
            return
        field = self._fields[number]
        if field.hasGeometry():
            zoom_to(self._canvas, field.geometry(), self._crs)
        try:
            if field["problem"]:
                raise NdsError(field["problem"])
            run = read_run(folder := self._folder / field["run"])
        except NdsError as error:
            self._zones.layers.setLayer(None)  # or the last field's zones would be exported for this one
            self._activity.message.say(f"{field['field']}: {error}", problem=True)
            return
        if (zones := zones_of(folder)) is None:
            show_latest_flight(run, zones := add_run(folder, run, field["field"]))
        self._zones.open(zones)
        self._activity.message.say(f"{field['field']}. {run.summary_in(measures())}", *map(str, run.notices))
