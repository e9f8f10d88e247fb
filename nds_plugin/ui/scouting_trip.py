"""Sending a scout out with the run in hand, and bringing back what was found."""

from dataclasses import replace
from pathlib import Path

from qgis.core import QgsProject
from qgis.PyQt.QtWidgets import QFileDialog, QMenu, QPushButton, QWidget

from nds_plugin.jobs.scouting import Scouting, ScoutJob
from nds_plugin.layers.flights import relocated
from nds_plugin.layers.inputs import layer_file
from nds_plugin.layers.runs import could_be_notes, is_result
from nds_plugin.settings import measures, recall, remember
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.marker import Marker
from nds_plugin.ui.widgets import choose_folder, row, worded
from nds_plugin.ui.zones_panel import ZonesPanel

_KINDS = "*.zip *.qgs *.gpkg *.xlsx *.ods *.csv *.txt *.gpx *.kml *.kmz *.shp *.geojson"


class ScoutingTrip(QWidget):
    """Two buttons at the foot of the Scout step."""

    def __init__(self, marker: Marker, zones: ZonesPanel, activity: Activity) -> None:
        super().__init__()
        self._marker = marker
        self._zones = zones
        self._activity = activity
        self.send = QPushButton(tr("To phone…"), clicked=self._choose_folder)
        self.send.setToolTip(tr("Save a package for QField, points for a GPS, and a sheet to fill in."))
        self.bring = QPushButton(tr("Bring back…"), clicked=self._choose_source)
        self.bring.setToolTip(
            tr("Take verdicts, notes, photos and lab values from the package, the points or a sheet.")
        )
        self.setLayout(row(self.send, self.bring))

    def send_to(self, folder: Path) -> None:
        """Writes a scout's files there."""
        zones = self._zones.layer
        run = self._zones.run
        flights = tuple(relocated(flight, zones) for flight in run.flights) if run else ()
        job = ScoutJob(layer_file(zones), folder, measures().area_unit, flights, names_files=True)
        self._activity.start(tr("Packing for the scout"), lambda: job, self._show)

    def bring_back(self, path: Path) -> None:
        """Gives the field in hand all that a scout wrote in that file."""
        self._marker.start(lambda job: replace(job, notes=path))

    def _show(self, job: ScoutJob, scouting: Scouting) -> None:
        self._activity.message.say(*scouting.lines(job.out), *worded(*scouting.notices))

    def _choose_folder(self) -> None:
        if self._zones.layer is None:
            return
        if folder := choose_folder(self, tr("Choose a folder for the scout"), layer_file(self._zones.layer).parent):
            self.send_to(folder)

    def _choose_source(self) -> None:
        """A file, at once, unless the project has layers of notes to offer too."""
        in_project = QgsProject.instance().mapLayers().values()
        layers = [layer for layer in in_project if could_be_notes(layer) and not is_result(layer)]
        if not layers:
            self._choose_file()
            return
        menu = QMenu(self)
        menu.addAction(tr("From a file…"), self._choose_file)
        menu.addSeparator()
        for layer in layers:
            name = tr("From the layer {0}").format(layer.name().replace("&", "&&"))
            menu.addAction(name, lambda layer=layer: self._marker.import_notes(layer))
        menu.exec(self.bring.mapToGlobal(self.bring.rect().bottomLeft()))
        menu.deleteLater()

    def _choose_file(self) -> None:
        kinds = f"{tr('QField package, sheet or points')} ({_KINDS});;{tr('All files')} (*)"
        path, _ = QFileDialog.getOpenFileName(self, tr("Choose what the scout sent"), recall("folder", ""), kinds)
        if path:
            remember("folder", str(Path(path).parent))
            self.bring_back(Path(path))
