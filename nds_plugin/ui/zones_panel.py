"""The zones in hand, which follow the settings and the field's marks by themselves."""

from contextlib import suppress

from qgis.core import Qgis, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QPushButton, QWidget

from nds_plugin.jobs.errors import NdsError, StaleZonesError
from nds_plugin.jobs.results import Run
from nds_plugin.layers import results, runs
from nds_plugin.layers.inputs import layer_file
from nds_plugin.layers.runs import ZonesNote
from nds_plugin.records.field import Field, field_of
from nds_plugin.settings import current_machine, measures
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.memory_line import MemoryLine
from nds_plugin.ui.redrawer import Redrawer
from nds_plugin.ui.sensitivity import Sensitivity
from nds_plugin.ui.wanted_zones import WantedZones, guidance_of
from nds_plugin.ui.widgets import LayerBox, Message, column, worded
from nds_plugin.ui.zone_settings import ZoneSettingsBox

RETRY_MS = 15  # while another job runs


class ZonesPanel(QWidget):
    """The zones that it names are the ones shown, and the ones that will be exported.

    It shows their name and Sensitivity. The Prescribe step places its `settings`, `memory`, `message` and `redraw`.
    """

    changed = pyqtSignal()
    opened = pyqtSignal(QgsVectorLayer)  # earlier zones, which the user has turned to

    def __init__(self, activity: Activity) -> None:
        super().__init__()
        self._activity = activity
        self._is_edited = False
        self._marks_on_show: object = None  # the run, its field, and that field's revision
        self.is_current = False
        self.awaits_click = False  # on Redraw, since they will not follow by themselves
        self.outdated = ""  # a warning, if their field has been mapped from a later flight
        self.run: Run | None = None  # their record
        self.layers = LayerBox(Qgis.LayerFilter.PolygonLayer, tr("Detect first, or choose earlier zones"))
        self.settings = ZoneSettingsBox()
        self.wanted = WantedZones(self.settings)
        self._redrawer = Redrawer(activity, self.wanted, lambda: self.layer)
        self.memory = MemoryLine()
        self.sensitivity = Sensitivity(self.settings.numbers["threshold"])
        self.message = Message()
        self.redraw = QPushButton(tr("Redraw zones"))
        self._timer = QTimer(self, singleShot=True, timeout=self._follow)  # so that one click's changes arrive together
        self.setLayout(column(self.layers, self.sensitivity))
        for widget in (self.settings, self.memory, self.message, self.redraw):
            widget.setParent(self)
        self._connect()
        self.review()

    @property
    def layer(self) -> QgsVectorLayer | None:
        """The zones in hand."""
        return self.layers.currentLayer() if self.note else None

    @property
    def note(self) -> ZonesNote | None:
        """How they were drawn."""
        return runs.zones_note(self.layers.currentLayer())

    def field(self) -> Field:
        """Their field, as it is now."""
        return field_of(runs.run_of(self.layer))

    def take(self, zones: QgsVectorLayer) -> None:
        """Turns to new zones, which will follow the settings."""
        self.layers.setLayer(zones)  # which reviews them
        self._restyle()
        self._timer.start(0)

    def open(self, zones: QgsVectorLayer, keep_machine: bool = False) -> None:
        """Turns to earlier zones. With `keep_machine` they follow the user's machine, and otherwise it follows them."""
        self.layers.setLayer(zones)
        if note := self.note:
            drawn = note.zoning.settings
            if not (keep_machine and current_machine()):
                self.settings.machine.show_drawn(drawn)
            self.settings.show_map(drawn)
            self.settings.list_layers(note.no_spray_layers)
            self._restyle()
            results.reveal(zones)
            results.tell_zones_apart()
            self.opened.emit(zones)
        self.follow_soon()

    def turn_to(self, field: Field | None) -> None:
        """Puts down another field's zones, so that what is typed next is for `field`; None is a new one."""
        if self.wanted.are_of_another(field):
            self.layers.setLayer(None)
            self.wanted.turn_to(field)

    def open_shown(self) -> None:
        """Turns to the zones that the project shows."""
        root = QgsProject.instance().layerTreeRoot()
        if shown := [zones for zones in runs.all_zones() if root.findLayer(zones).isVisible()]:
            self.open(shown[0])

    def list_layers(self) -> None:
        """Follows the project's layers as they come and go."""
        layers = QgsProject.instance().mapLayers().values()
        self.layers.setExceptedLayerList([layer for layer in layers if not runs.zones_note(layer)])
        self.settings.list_layers()
        self._timer.start(0)

    def suit_rates(self, rate_count: int) -> None:
        """Has the zones suit a map with this many rates besides 0."""
        self.wanted.rate_count = rate_count
        self.follow_soon()

    def take_marks(self) -> None:
        """Shows the field's marks, which have just changed, and has the zones follow them."""
        if self._activity.is_busy:
            self.follow_soon()
        else:
            self._redraw_if_needed()  # first, so that the engine draws while QGIS reads
        self._marks_on_show = None  # a finding changes them too, and no revision
        with suppress(NdsError):
            if self.layer is not None:
                self._show_marks(self.field())
                results.restore_marks(self.layer, self.field())

    def catch_up(self) -> None:
        """Starts any redrawing at once, so that what was typed for these zones is saved before others replace them."""
        self.sensitivity.level.interpretText()
        for box in (*self.settings.numbers.values(), *self.settings.machine.numbers.values()):
            box.editingFinished.emit()
        self._timer.stop()
        self._redraw_if_needed()

    def follow_soon(self) -> None:
        """Reviews the zones now, and redraws them shortly if they need it."""
        self.review()
        self._timer.start(0)

    def review(self) -> None:
        """Finds out whether the zones still match the settings and their field, and says so."""
        self._assess()
        self._announce()

    def _assess(self) -> None:
        note = self.note
        try:
            self.is_current = note is not None and self._is_current(note)
            if note and not self.is_current and runs.is_edited(self.layer):
                raise NdsError(
                    tr("You edited these zones, and the settings or marks have changed. New zones will lack the edits.")
                )
            lines = [note.zoning.summary_in(measures()), *worded(*note.zoning.notices)] if note else []
            later = runs.later_flight(self.run, self.field()) if note and self.run else None
            newer = tr("This field has a newer map, from the flight of {0}. Pick the field at the top to turn to it.")
            self.outdated = newer.format(later) if later else ""
            edited = tr("You edited these zones. The areas here are from before that, and Export adds them up afresh.")
            self.message.say(self.outdated, edited if self._is_edited else "", *lines)
        except NdsError as error:
            self.is_current = False
            self.message.refuse(error)

    def _announce(self) -> None:
        note = self.note
        if note is None:
            self.memory.hide()
        has_given_up = self._redrawer.has_given_up
        self.awaits_click = note is not None and not self.is_current and (self.message.is_problem or has_given_up)
        self.redraw.setVisible(self.awaits_click)
        self.changed.emit()

    def _connect(self) -> None:
        self.layers.switched.connect(self._show_field)
        self.layers.activated.connect(lambda: self.open(self.layers.currentLayer()))
        self.settings.changed.connect(self.follow_soon)
        self.sensitivity.moved.connect(self._restyle)
        self.memory.forgotten.connect(lambda part: self._redrawer.redraw((part,)))
        for widget in (self.layers, self.memory, self.redraw):  # or late zones would replace the choice
            self._activity.busy_changed.connect(widget.setDisabled)
        self._activity.refused.connect(self._hear_refusal)
        self.redraw.clicked.connect(lambda: self._redrawer.redraw())
        self._redrawer.drawn.connect(self.take)

    def _show_field(self) -> None:
        self.run = None
        with suppress(NdsError):  # the review says what is wrong
            if note := self.note:
                self.run = runs.run_of(self.layer).record
                field = self.field()
                self._show_marks(field)
                self.wanted.follow(field, note)
        if self.layer is not None:
            self.layer.editingStopped.connect(self._notice_edits)
        self._notice_edits()

    def _show_marks(self, field: Field) -> None:
        run = layer_file(self.layer).parent
        marks = (run, field.folder, field.record.revision)
        if marks != self._marks_on_show:
            self._marks_on_show = marks
            results.show_marks(run, field)

    def _notice_edits(self) -> None:
        self._is_edited = self.layer is not None and runs.is_edited(self.layer)
        self.review()

    def _is_current(self, note: ZonesNote) -> bool:
        field = self.field()
        guidance = guidance_of(field, note)
        self.settings.follow_field(guidance)
        self.memory.show_guidance(guidance)
        is_refused = self.layers.currentLayer().id() == self._redrawer.refused_id
        follows_field = note.zoning.revision == field.record.revision
        return self.wanted.are_drawn(self.layer, note) and follows_field and not is_refused

    def _hear_refusal(self, error: NdsError) -> None:
        if isinstance(error, StaleZonesError) and (note := self.note):
            self._redrawer.hold_refused(self.layer, note)
        self.review()

    def _restyle(self) -> None:
        if self.layer is not None:
            results.show_threshold(self.layer, self.sensitivity.threshold)

    def _follow(self) -> None:
        if self._activity.is_busy:
            self._timer.start(RETRY_MS)
        else:
            self._redraw_if_needed()

    def _redraw_if_needed(self) -> None:
        results.tell_zones_apart()
        self._assess()
        note = self.note
        if note and not self.is_current and not self.message.is_problem:
            self._redrawer.try_once(note)
        elif self.is_current:
            self._redrawer.rest()
        self._announce()  # last, so that the engine draws while the other steps catch up
