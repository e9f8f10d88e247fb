"""The summary of a batch as a list to work through. A click opens that field's run."""

from pathlib import Path

from qgis.core import QgsCoordinateReferenceSystem, QgsFeature, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtWidgets import QFileDialog, QGroupBox, QLineEdit, QListWidget, QToolButton, QVBoxLayout

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.results import Run
from nds_plugin.layers.flights import show_flights
from nds_plugin.layers.results import add_run, add_summary
from nds_plugin.layers.runs import zones_of
from nds_plugin.records.run import read_run
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.map_tools import zoom_to
from nds_plugin.ui.widgets import row, worded
from nds_plugin.ui.zones_panel import ZonesPanel


class Worklist(QGroupBox):
    """It is hidden until a summary is opened."""

    def __init__(self, canvas: QgsMapCanvas, zones: ZonesPanel, activity: Activity) -> None:
        super().__init__(tr("Season: most stressed first"))
        self._canvas = canvas
        self._zones = zones
        self._activity = activity
        self._crs = QgsCoordinateReferenceSystem()
        self._folder = Path()
        self._fields: list[QgsFeature] = []
        self.search = QLineEdit()
        self.list = QListWidget()
        close = QToolButton()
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
        """Asks for a summary, and opens it."""
        title = tr("Choose the summary that nds batch wrote")
        kind = f"{tr('Summaries')} (summary*.gpkg)"
        if path := QFileDialog.getOpenFileName(self, title, filter=kind)[0]:
            self.open(Path(path))

    def open(self, path: Path) -> None:
        """Lists the fields of a summary, and adds it to the map."""
        summary = QgsVectorLayer(str(path))
        if not {"rank", "field", "stressed_ha", "problem", "run"} <= {*summary.fields().names()}:
            problem = tr("{0} is not a season's summary: choose the summary.gpkg of a batch.").format(path.name)
            self._activity.message.say(problem, problem=True)
            return
        self.list.clear()
        self._folder = path.parent
        self._crs = summary.crs()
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
            run = self._open_run(field)
        except NdsError as error:
            self._zones.layers.setLayer(None)  # or the last field's zones would be exported for this one
            self._activity.message.say(f"{field['field']}: {error.text(measures())}", problem=True)
            return
        self._activity.message.say(f"{field['field']}. {run.summary_in(measures())}", *worded(*run.notices))

    def _open_run(self, field: QgsFeature) -> Run:
        if field["problem"]:
            raise NdsError(field["problem"])
        folder = self._folder / field["run"]
        run = read_run(folder)
        zones = zones_of(folder)
        if zones is None:
            zones = add_run(folder, run, field["field"])
            show_flights(run, zones)
        self._zones.open(zones, keep_machine=True)
        return run
