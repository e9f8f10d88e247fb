"""A run's patches, largest first. A click zooms to one and shows it on each flight, side by side."""

from itertools import islice

from qgis.core import QgsFeature, QgsMapRendererParallelJob, QgsMapSettings, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsCollapsibleGroupBoxBasic, QgsMapCanvas
from qgis.PyQt.QtCore import QSize, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPixmap
from qgis.PyQt.QtWidgets import QGridLayout, QLabel, QListWidget

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MAX_FLIGHTS
from nds_plugin.layers.flights import flight_layer
from nds_plugin.layers.inputs import layer_file
from nds_plugin.layers.runs import patches_layer
from nds_plugin.records.run import read_run
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.map_tools import zoom_to

MOST_LISTED = 200
PICTURE_PX = 96
SURROUNDINGS_M = 30


class PatchList(QgsCollapsibleGroupBoxBasic):
    """It starts folded away."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__()
        self._canvas = canvas
        self._shown = ""
        self._patches: list[QgsFeature] = []
        self._zones: QgsVectorLayer | None = None
        self._drawing: list[tuple[QgsMapRendererParallelJob, QgsRasterLayer]] = []  # both must outlive the drawing
        self.list = QListWidget()
        self.list.setFixedHeight(5 * self.fontMetrics().height())
        self.pictures = [QLabel() for _ in range(MAX_FLIGHTS)]
        self.captions = [QLabel() for _ in range(MAX_FLIGHTS)]
        layout = QGridLayout(self)
        layout.setSpacing(2)
        layout.addWidget(self.list, 0, 0, 1, MAX_FLIGHTS)
        for place, label in enumerate((*self.pictures, *self.captions), MAX_FLIGHTS):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            label.setTextFormat(Qt.TextFormat.PlainText)
            label.setMinimumHeight(PICTURE_PX if label in self.pictures else self.fontMetrics().height())
            layout.addWidget(label, *divmod(place, MAX_FLIGHTS))
        self.list.currentRowChanged.connect(self._visit)
        self.setCollapsed(True)
        self.show_run(None)

    def show_run(self, zones: QgsVectorLayer | None) -> None:
        """Lists the patches of `zones`. The list keeps its place if they are the same as before."""
        self._zones = zones
        patches = None if zones is None else patches_layer(zones)
        shown = "" if patches is None else patches.source() + measures().area_unit
        self.setTitle(tr("Patches ({0})").format(max(0, patches.featureCount()) if patches else 0))
        if shown == self._shown:
            return
        self._shown = shown
        self._patches = list(islice(patches.getFeatures(), MOST_LISTED)) if patches else []
        self.stop_drawing()
        self.list.clear()
        for number, patch in enumerate(self._patches, 1):
            text = tr("{0}. {1}, probability {2:.0%}")
            self.list.addItem(text.format(number, measures().area(patch["area_ha"], 3), patch["mean_probability"]))

    def stop_drawing(self) -> None:
        """Cancels and clears the pictures."""
        for job, _ in self._drawing:
            job.finished.disconnect()
            job.cancel()
        self._drawing = []
        for label in (*self.pictures, *self.captions):
            label.clear()

    def _visit(self, number: int) -> None:
        if number < 0 or self._zones is None:
            return
        self.stop_drawing()
        patch = self._patches[number]
        zoom_to(self._canvas, patch.geometry(), self._zones.crs())
        try:
            flights = read_run(layer_file(self._zones).parent).flights
        except NdsError:
            flights = ()
        for flight, picture, caption in zip(flights, self.pictures, self.captions, strict=False):
            caption.setText(str(flight.date or flight.name[:12]))
            if (layer := flight_layer(flight, self._zones)) is None:
                picture.setText(tr("Not found"))
            else:
                self._draw(layer, patch, picture)

    def _draw(self, layer: QgsRasterLayer, patch: QgsFeature, picture: QLabel) -> None:
        view = QgsMapSettings()
        view.setLayers([layer])
        view.setDestinationCrs(self._zones and self._zones.crs())
        view.setOutputSize(QSize(PICTURE_PX, PICTURE_PX))
        view.setExtent(patch.geometry().boundingBox().buffered(SURROUNDINGS_M))
        job = QgsMapRendererParallelJob(view)

        def show() -> None:
            pixmap = QPixmap.fromImage(job.renderedImage())
            outline = patch.geometry()
            outline.mapToPixel(view.mapToPixel())
            with QPainter(pixmap) as painter:
                painter.setPen(QColor(255, 255, 255, 150))
                outline.draw(painter)
            picture.setPixmap(pixmap)

        job.finished.connect(show)
        self._drawing.append((job, layer))
        job.start()
