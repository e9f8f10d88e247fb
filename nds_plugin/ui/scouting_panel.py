"""Step 4: what the agronomist found on foot. Yellow crop can also be water, sulphur or disease."""

from collections.abc import Callable

from qgis.core import QgsCoordinateTransform, QgsGeometry, QgsProject
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtWidgets import QComboBox, QGridLayout, QGroupBox, QPushButton

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import ScoutJob
from nds_plugin.jobs.results import Scouting
from nds_plugin.jobs.zoning import CAUSES
from nds_plugin.layers.inputs import layer_file
from nds_plugin.layers.marks import Marks
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.map_tools import ShapeTool
from nds_plugin.ui.widgets import choose_folder, tr
from nds_plugin.ui.zones_panel import ZonesPanel


class ScoutingPanel(QGroupBox):
    def __init__(self, canvas: QgsMapCanvas, zones: ZonesPanel, activity: Activity) -> None:
        super().__init__(tr("4. Scouting"))
        self._canvas, self._zones, self._activity = canvas, zones, activity
        self._tools: list[ShapeTool] = []
        self.cause = QComboBox()
        for cause, treatable in CAUSES.items():
            self.cause.addItem(cause if treatable else tr("{0} (not treated)").format(cause), cause)
        self.cause.setToolTip(tr("The cause that Confirm and Draw missed record."))
        self.cause.setMinimumContentsLength(6)
        self.cause.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.confirm = self._tool(tr("Confirm"), lambda marks, spot: marks.judge_at(spot, self.cause.currentData()))
        self.rule_out = self._tool(tr("Not stress"), lambda marks, spot: marks.judge_at(spot, None))
        self.unmark = self._tool(tr("Unmark"), Marks.clear_at)
        self.draw = self._tool(tr("Draw missed"), lambda marks, area: marks.add(area, self.cause.currentData()), True)
        self.points = QPushButton(tr("To phone…"))
        self.points.setToolTip(tr("Save the largest and most certain patches as GPX and KML points."))
        self.points.clicked.connect(self._save_points)
        layout = QGridLayout(self)
        layout.setSpacing(2)
        for place, widget in enumerate((self.confirm, self.cause, self.draw, self.rule_out, self.unmark, self.points)):
            layout.addWidget(widget, *divmod(place, 3))
        zones.changed.connect(self._refresh)
        self._refresh()

    def put_tools_away(self) -> None:
        for tool in self._tools:
            self._canvas.unsetMapTool(tool)
            tool.deleteLater()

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

    def _save_points(self) -> None:
        def show(job: ScoutJob, scouting: Scouting) -> None:
            files = " and ".join(scouting.files)
            self._activity.message.say(tr("Wrote {0} points to {1} in {2}.").format(scouting.points, files, job.out))

        run = layer_file(self._zones.layer).parent
        if not self._activity.task and (folder := choose_folder(self, tr("Choose a folder for the points"), run)):
            self._activity.start(tr("Writing scouting points"), lambda: ScoutJob(run, folder), show)
