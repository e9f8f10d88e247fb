"""Step 4: what the agronomist found on foot. Yellow crop can also be water, sulphur or disease."""

from collections.abc import Callable

from qgis.core import QgsCoordinateTransform, QgsGeometry, QgsProject, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtWidgets import QComboBox, QGridLayout, QGroupBox, QInputDialog, QPushButton

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import ScoutJob
from nds_plugin.jobs.results import Scouting
from nds_plugin.jobs.zoning import CAUSES
from nds_plugin.layers.inputs import layer_file
from nds_plugin.layers.marks import Marks, could_be_notes
from nds_plugin.layers.runs import patches_layer
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.map_tools import ShapeTool
from nds_plugin.ui.patch_list import PatchList
from nds_plugin.ui.widgets import choose_folder, narrow
from nds_plugin.ui.zones_panel import ZonesPanel


class ScoutingPanel(QGroupBox):
    def __init__(self, canvas: QgsMapCanvas, zones: ZonesPanel, activity: Activity, teach: QPushButton) -> None:
        super().__init__(tr("4. Scouting"))
        self._canvas, self._zones, self._activity = canvas, zones, activity
        self._tools: list[ShapeTool] = []
        self.patches, self.cause = PatchList(canvas), narrow(QComboBox())
        for cause, treatable in CAUSES.items():
            self.cause.addItem(tr(cause) if treatable else tr("{0} (not treated)").format(tr(cause)), cause)
        self.cause.setToolTip(tr("The cause that Confirm and Draw missed record."))
        self.confirm = self._tool(tr("Confirm"), lambda marks, spot: marks.judge_at(spot, self.cause.currentData()))
        self.rule_out = self._tool(tr("Not stress"), lambda marks, spot: marks.judge_at(spot, None))
        self.unmark = self._tool(tr("Unmark"), Marks.clear_at)
        self.draw = self._tool(tr("Draw missed"), lambda marks, area: marks.add(area, self.cause.currentData()), True)
        self.points = QPushButton(tr("To phone…"))
        self.points.setToolTip(tr("Save the largest and most certain patches as GPX and KML points."))
        self.points.clicked.connect(self._save_points)
        self.notes = QPushButton(tr("Import notes…"))
        self.notes.setToolTip(tr("Take marks from a layer of polygons or points whose 'stress' is 1 or 0."))
        self.notes.clicked.connect(self._choose_notes)
        layout = QGridLayout(self)
        layout.setSpacing(2)
        layout.addWidget(self.patches, 0, 0, 1, 3)
        buttons = self.confirm, self.cause, self.draw, self.rule_out, self.unmark, self.points, self.notes, teach
        for place, widget in enumerate(buttons, 3):
            layout.addWidget(widget, *divmod(place, 3))
        zones.changed.connect(self._refresh)
        self._refresh()

    def put_tools_away(self) -> None:
        self.patches.stop_drawing()
        for tool in self._tools:
            self._canvas.unsetMapTool(tool)
            tool.deleteLater()

    def import_notes(self, layer: QgsVectorLayer) -> None:
        try:
            count = Marks(self._zones.layer).take_notes(layer)
            self._activity.message.say(tr("Took {0} marks on this field from {1}.").format(count, layer.name()))
        except NdsError as error:
            self._activity.message.say(str(error), problem=True)
        self._zones.follow_soon()

    def _tool(self, text: str, act: Callable[[Marks, QgsGeometry], None], outlines: bool = False) -> QPushButton:
        button, tool = QPushButton(text), ShapeTool(self._canvas, outlines)
        hint = tr("Click the corners on the map, then right-click.") if outlines else tr("Click a patch on the map.")

        def pick_up(checked: bool) -> None:
            self._canvas.setMapTool(tool) if checked else self._canvas.unsetMapTool(tool)
            self._activity.message.say(hint if checked else "")

        button.setCheckable(True)
        button.setToolTip(hint)
        button.clicked.connect(pick_up)
        tool.setButton(button)
        tool.shaped.connect(lambda shape: self._mark(act, shape))
        self._tools.append(tool)
        return button

    def _mark(self, act: Callable[[Marks, QgsGeometry], None], shape: QgsGeometry) -> None:
        if (zones := self._zones.layer) is None:
            return
        canvas_crs = self._canvas.mapSettings().destinationCrs()
        shape.transform(QgsCoordinateTransform(canvas_crs, zones.crs(), QgsProject.instance()))
        try:
            act(Marks(zones), shape)
        except NdsError as error:
            self._activity.message.say(str(error), problem=True)
        self._zones.follow_soon()

    def _refresh(self) -> None:
        self.setEnabled(self._zones.note is not None)
        self.patches.show_run(self._zones.layer)

    def _choose_notes(self) -> None:
        layers = [layer for layer in QgsProject.instance().mapLayers().values() if could_be_notes(layer)]
        names = [f"{number}. {layer.name()}" for number, layer in enumerate(layers, 1)]
        if not layers:
            advice = tr("Add your notes to the project first: polygons or points with a column 'stress' of 1 or 0.")
            return self._activity.message.say(advice, problem=True)
        name, given = QInputDialog.getItem(self, tr("Import notes"), tr("From the layer"), names, editable=False)
        return self.import_notes(layers[names.index(name)]) if given else None

    def _save_points(self) -> None:
        def show(job: ScoutJob, scouting: Scouting) -> None:
            files = " and ".join(scouting.files)
            self._activity.message.say(tr("Wrote {0} points to {1} in {2}.").format(scouting.points, files, job.out))

        run, patches = layer_file(self._zones.layer).parent, layer_file(patches_layer(self._zones.layer))
        if not self._activity.task and (folder := choose_folder(self, tr("Choose a folder for the points"), run)):
            self._activity.start(tr("Writing scouting points"), lambda: ScoutJob(run, folder, patches), show)
