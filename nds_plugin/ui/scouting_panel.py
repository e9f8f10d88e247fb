"""Step 4: what the agronomist found on foot. Yellow crop can also be water, sulphur or disease."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from qgis.core import Qgis, QgsGeometry, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtWidgets import QComboBox, QGridLayout, QGroupBox, QInputDialog, QPushButton

from nds_plugin.agronomy.causes import CAUSES, is_treatable
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MarkJob, Note, ScoutJob
from nds_plugin.jobs.results import Marking, Scouting
from nds_plugin.layers.inputs import in_wgs84, layer_file, save_layer
from nds_plugin.layers.results import show_marks
from nds_plugin.layers.runs import could_be_notes, is_result, showing
from nds_plugin.records.field import Field
from nds_plugin.records.run import MARKS_FILE
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.map_tools import ShapeTool
from nds_plugin.ui.patch_list import PatchList
from nds_plugin.ui.widgets import choose_folder, narrow, worded
from nds_plugin.ui.zones_panel import ZonesPanel
from nds_plugin.worker.engine import Engine


class ScoutingPanel(QGroupBox):
    """Each click on the map goes to the engine, which keeps the field's marks."""

    def __init__(
        self, canvas: QgsMapCanvas, engine: Engine, zones: ZonesPanel, activity: Activity, teach: QPushButton
    ) -> None:
        super().__init__(tr("4. Scouting"))
        self._canvas = canvas
        self._engine = engine
        self._zones = zones
        self._activity = activity
        self._tools: list[ShapeTool] = []
        self.patches = PatchList(canvas)
        self.cause = narrow(QComboBox(toolTip=tr("The cause that Confirm and Draw missed record.")))
        for cause in CAUSES:
            self.cause.addItem(tr(cause) if is_treatable(cause) else tr("{0} (not treated)").format(tr(cause)), cause)
        self.confirm = self._tool(tr("Confirm"), self._confirm)
        self.rule_out = self._tool(tr("Not stress"), lambda shape: self.mark(Note(shape)))
        self.unmark = self._tool(tr("Unmark"), lambda shape: self.mark(Note(shape), remove=True))
        self.draw = self._tool(tr("Draw missed"), self._confirm, outlines=True)
        self.points = QPushButton(tr("To phone…"))
        self.points.setToolTip(tr("Save the largest and most certain unmarked patches as GPX and KML points."))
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
        """Leaves the canvas as it was before the plugin."""
        self.patches.stop_drawing()
        for tool in self._tools:
            self._canvas.unsetMapTool(tool)
            tool.deleteLater()

    def mark(self, note: Note, remove: bool = False) -> None:
        """Records one note in the field in hand, or removes the marks under it."""
        self._start_marking(lambda job: replace(job, drawn=note, remove=remove))

    def import_notes(self, layer: QgsVectorLayer) -> None:
        """Records those of the layer's notes that lie on the field in hand."""
        self._start_marking(
            lambda job: replace(job, notes=save_layer(layer, self._engine.scratch_folder() / "notes.gpkg"))
        )

    def watch_edits(self, layers: list[QgsMapLayer]) -> None:
        """Has the zones follow marks that are edited with QGIS's own tools."""
        for layer in layers:
            if is_result(layer) and layer_file(layer).name == MARKS_FILE:
                layer.afterCommitChanges.connect(self._take_edits)

    def _take_edits(self) -> None:
        with suppress(NdsError, OSError):  # export holds the zones against the marks in any case
            field = Field(layer_file(self.sender()).parent)
            with field.changing():
                field.revise()
        self._zones.follow_soon()

    def _confirm(self, shape: str) -> None:
        self.mark(Note(shape, stress=True, cause=self.cause.currentData()))

    def _start_marking(self, with_notes: Callable[[MarkJob], MarkJob]) -> None:
        if self._zones.layer is None:
            return
        zones = layer_file(self._zones.layer)
        marks_file = None
        with suppress(NdsError):  # the job says what is wrong with the field
            marks_file = self._zones.field().marks_file

        def job() -> MarkJob:
            # QGIS would save its edits to rows that the engine has since numbered anew.
            if marks_file and any(layer.isEditable() for layer in showing(marks_file)):
                raise NdsError(tr("The scouting marks are being edited: save them and stop editing, then mark again."))
            return with_notes(MarkJob(zones.parent, zones=zones))

        self._activity.start(tr("Marking"), job, self._show)

    def _show(self, job: MarkJob, marking: Marking) -> None:
        with suppress(NdsError):
            if self._zones.layer is not None:
                show_marks(layer_file(self._zones.layer).parent, self._zones.field())
        self._activity.message.say(marking.summary_in(measures()), *worded(*marking.notices))
        self._zones.follow_soon()

    def _tool(self, text: str, act: Callable[[str], None], outlines: bool = False) -> QPushButton:
        hint = tr("Click the corners on the map, then right-click.") if outlines else tr("Click a patch on the map.")
        button = QPushButton(text, checkable=True, toolTip=hint)
        tool = ShapeTool(self._canvas, outlines)

        def pick_up(is_checked: bool) -> None:
            if is_checked:
                self._canvas.setMapTool(tool)
            else:
                self._canvas.unsetMapTool(tool)
            self._activity.message.say(hint if is_checked else "")

        button.clicked.connect(pick_up)
        tool.setButton(button)
        tool.shaped.connect(lambda shape: self._take_shape(shape, act))
        self._tools.append(tool)
        return button

    def _take_shape(self, shape: QgsGeometry, act: Callable[[str], None]) -> None:
        try:
            if shape.type() == Qgis.GeometryType.Polygon and not shape.makeValid().area() > 0:
                raise NdsError(tr("That outline has no area: click three corners or more, then right-click."))
            act(in_wgs84(shape, self._canvas.mapSettings().destinationCrs()).asWkt(9))
        except NdsError as error:
            self._activity.message.refuse(error)

    def _refresh(self) -> None:
        self.setEnabled(self._zones.note is not None)
        self.patches.show_run(self._zones.layer)

    def _choose_notes(self) -> None:
        layers = list(filter(could_be_notes, QgsProject.instance().mapLayers().values()))
        if not layers:
            advice = tr("Add your notes to the project first: polygons or points with a column 'stress' of 1 or 0.")
            self._activity.message.say(advice, problem=True)
            return
        names = [f"{number}. {layer.name()}" for number, layer in enumerate(layers, 1)]
        name, is_given = QInputDialog.getItem(self, tr("Import notes"), tr("From the layer"), names, editable=False)
        if is_given:
            self.import_notes(layers[names.index(name)])

    def _save_points(self) -> None:
        def show(job: ScoutJob, scouting: Scouting) -> None:
            files = " and ".join(scouting.files)
            self._activity.message.say(tr("Wrote {0} points to {1} in {2}.").format(scouting.points, files, job.out))

        zones = layer_file(self._zones.layer)
        if folder := choose_folder(self, tr("Choose a folder for the points"), zones.parent):
            job = ScoutJob(zones, folder, measures().area_unit)
            self._activity.start(tr("Writing scouting points"), lambda: job, show)
