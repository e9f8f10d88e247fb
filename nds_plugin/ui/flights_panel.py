"""The Flights step: the flights, the boundary and the field, checked by the engine before any click."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QTimer, pyqtSignal
from qgis.PyQt.QtGui import QShowEvent
from qgis.PyQt.QtWidgets import QPushButton, QWidget

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight, InspectJob
from nds_plugin.jobs.results import Inspection
from nds_plugin.layers.fields import Ground, ground_of
from nds_plugin.layers.inputs import footprint, layer_file
from nds_plugin.layers.order import likely_dates
from nds_plugin.layers.project_state import ChosenFlight
from nds_plugin.layers.runs import could_be_flight, earlier_flights, is_result
from nds_plugin.layers.views import uncover_crop
from nds_plugin.records.field import Field
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.field_box import FieldBox
from nds_plugin.ui.flight_list import FlightList
from nds_plugin.ui.flight_order import FlightOrder, Group
from nds_plugin.ui.flight_picker import FlightPicker
from nds_plugin.ui.ground_box import GroundBox, GroundFiles
from nds_plugin.ui.widgets import Message, ask, column, scrolling, short_date, worded
from nds_plugin.worker.engine import Engine
from nds_plugin.worker.task import Task

SETTLE_MS = 150


class FlightsPanel(QWidget):
    """`model` gives the chosen model's file, which the flights must suit. The dock's header places `field`."""

    field_found = pyqtSignal(object)  # the known field that the next run is for, or None for a new one
    checked = pyqtSignal()

    def __init__(self, canvas: QgsMapCanvas, engine: Engine, model: Callable[[], Path | None]) -> None:
        super().__init__()
        self._engine = engine
        self._model = model
        self._checking: Task | None = None
        self._is_unchecked = False
        self._advice: list[str] = []
        self._order = FlightOrder(engine, self._fill)
        self._timer = QTimer(self, singleShot=True, interval=SETTLE_MS, timeout=self._check)
        self.message = Message()
        self.list = FlightList()
        self.ground = GroundBox(canvas, self.message)
        self.field = FieldBox()
        self.sample = QPushButton(tr("Try the sample field"))
        self.sample.setToolTip(tr("Loads three flights of a simulated field, and maps it."))
        self.setLayout(column(self.list, self.ground, scrolling(self.message, self.sample), stretch=2))
        self.list.changed.connect(self.check_soon)
        self.list.rearranged.connect(self._order.give_up)
        self.ground.changed.connect(self.check_soon)
        self.field.lineEdit().editingFinished.connect(self._check_name)
        self.check_soon()

    @property
    def chosen(self) -> list[FlightPicker]:
        """A picker for each flight."""
        return self.list.pickers

    @property
    def latest(self) -> FlightPicker:
        """The picker of the flight that will be mapped."""
        return max(reversed(self.chosen), key=lambda picker: picker.shown_date() or date.min)

    def follow(self, selection: list[QgsMapLayer]) -> bool:
        """Whether it takes the layers that the user selects. A look at one on the same ground undoes no choice."""
        rasters = list(filter(could_be_flight, selection))
        is_only_a_look = len(rasters) == 1 and len(self.chosen) > 1 and self._lies_with_chosen(rasters[0])
        return bool(rasters) and not is_only_a_look and self.choose(rasters)

    def unchosen(self, layers: list[QgsMapLayer]) -> list[QgsRasterLayer]:
        """Those of `layers` that could be flights, and are not among the chosen."""
        chosen = [layer for picker in self.chosen for layer in picker.all_layers]
        return [layer for layer in layers if could_be_flight(layer) and layer not in chosen]

    def is_later(self, layer: QgsRasterLayer) -> bool:
        """Whether the layer seems to have been flown after all the chosen flights."""
        flown = likely_dates([layer])[layer]
        return bool(self.chosen and flown and flown > (self.latest.shown_date() or date.min))

    def choose(self, rasters: list[QgsRasterLayer]) -> bool:
        """Takes these layers, which the engine then sorts into flights; False if the user would rather not."""
        if set(rasters).isdisjoint(layer for picker in self.chosen for layer in picker.all_layers):
            if not self.ground.leave():
                return False
            self.ground.forget()
        self._order.take(rasters)
        return True

    def restore(self, field: Field | None, flights: list[ChosenFlight], boundary: QgsMapLayer | None = None) -> None:
        """Goes back to earlier choices, which are not checked again until one changes."""
        self._order.give_up()
        self.ground.forget()
        self.ground.boundary.setLayer(boundary)
        self.list.show_choices(flights)
        self.stop_checking()
        self._is_unchecked = True
        self.field.show_field(field)
        if self.chosen:
            self.message.say()
            self.ground.show_field(field)
        if field is None:
            self._follow_ground()

    def hide_results(self) -> None:
        """Keeps our own layers out of the boxes."""
        ours = [layer for layer in QgsProject.instance().mapLayers().values() if is_result(layer)]
        self.list.leave_out(ours)
        for box in (self.ground.boundary, self.ground.reference, self.ground.planting):
            box.setExceptedLayerList(ours)

    def hand_over(self) -> None:
        """Lets go of what was chosen for a run that is now made, since its field remembers that."""
        uncover_crop(self.ground.chosen_layers())
        self.ground.forget()
        self.ground.show_field(self.field.known)
        self._is_unchecked = True

    def when_ordered(self, activity: Activity, go_on: Callable[[], None]) -> None:
        """Calls `go_on` once the order of the flights is known, which may take the user's word."""

        def confirm() -> None:
            is_dated = all(picker.shown_date() for picker in self.chosen) and not self._order.drops_undated
            if is_dated or not self._order.is_guessed or ask(self, tr("Flights"), self._question_on_order()):
                self._order.give_up()
                go_on()

        self._order.when_dated(activity, confirm)

    def inputs(self) -> tuple[tuple[Flight, ...], GroundFiles]:
        """The flights, and what is known of their ground."""
        if not self.chosen:
            raise NdsError(tr("No flight is chosen: select them in the Layers panel, or add them above."))
        flights = tuple(picker.flight() for picker in self.chosen)
        return flights, self.ground.save(self.latest.all_layers, self._engine.scratch_folder())

    def field_folder(self) -> Path:
        """Where the field that the flights are of is kept, or will be."""
        self._follow_ground()
        if not self.field.name:
            raise NdsError(tr("The field has no name: type one at the top of the dock."))
        return self.field.folder()

    def suit_field(self) -> bool:
        """Whether the flights and the boundary that are chosen are of the field that is named."""
        ground = self._ground()
        return ground is not None and self.field.suits(ground, self._files())

    def shut_down(self) -> None:
        """Gives up all that is under way."""
        self._order.give_up()
        self.stop_checking()
        self.ground.take_up(False)

    def stop_checking(self) -> None:
        """Gives up the check that is under way."""
        self._timer.stop()
        if self._checking and not sip.isdeleted(self._checking):
            self._checking.abandon()
        self._checking = None

    def check_soon(self) -> None:
        """Has the engine check the choices, once they have settled."""
        self.stop_checking()
        self._is_unchecked = False
        dates = likely_dates([picker.layer for picker in self.chosen])
        for picker in self.chosen:
            if not picker.shown_date():
                picker.show_date(dates[picker.layer])
        advice = tr("Select a field's flights in the Layers panel: three or more are best, and one will do.")
        self.message.say(tr("Checking the flights…") if self.chosen else advice)
        self.ground.setEnabled(bool(self.chosen))
        self.sample.setVisible(not self.chosen)
        self._timer.start()

    def showEvent(self, event: QShowEvent) -> None:
        """Flights that came with a run are checked only when they are looked at."""
        if self._is_unchecked and self.chosen and self.isEnabled():
            self.check_soon()

    def _fill(self, groups: list[Group]) -> None:
        self.list.show_groups([[layer.id() for layer in layers] for layers, _ in groups])
        for picker, (_, day) in zip(self.chosen, groups, strict=True):
            picker.show_date(day)

    def _question_on_order(self) -> str:
        names = ", ".join(picker.layers.currentText() for picker in self.chosen)
        return tr(
            "Not every flight has a date, so their order is only a guess: {0}.\n\nAre those the latest flights, oldest"
            " first? If not, answer No, and enter their dates or pick them in the boxes."
        ).format(names)

    def _on_left_out(self) -> str:
        field = self.field.known
        latest = self.latest.shown_date()
        days = earlier_flights(field, latest) if field and latest else set()
        left_out = ", ".join(map(short_date, sorted(days - {picker.shown_date() for picker in self.chosen})))
        advice = tr("This field was also flown on {0}. Add those flights, for a surer map and each patch's trend.")
        return advice.format(left_out) if left_out else ""

    def _check_name(self) -> None:
        if self.field.lineEdit().isModified():
            self.field.lineEdit().setModified(False)
            self.check_soon()

    def _lies_with_chosen(self, layer: QgsRasterLayer) -> bool:
        with suppress(NdsError):  # a layer that lies nowhere is no reason to give up the choice
            return any(footprint(layer).intersects(footprint(other)) for other in self.latest.all_layers)
        return True

    def _files(self) -> list[Path]:
        return [layer_file(picker.layer) for picker in self.chosen]

    def _ground(self) -> Ground | None:
        with suppress(NdsError):  # the check says what is wrong with the layers
            if self.chosen:
                return ground_of(self.latest.layer, self.ground.boundary_layer(), self.ground.is_selected_only)
        return None

    def _follow_ground(self) -> None:
        ground = self._ground()
        passed_by = self.field.follow(ground, self._files()) if ground else None
        advice = tr("This ground is already the field {0}. A new field will not have its marks.")
        self._advice = [advice.format(passed_by.name)] if passed_by else []
        if ground:
            self.field_found.emit(self.field.known)

    def _check(self) -> None:
        if not self.chosen:
            return
        self._follow_ground()
        try:
            flights, ground = self.inputs()
            is_known = self.field.known and not (self.ground.outline.seeks_another and ground.boundary is None)
            job = InspectJob(
                flights,
                self._engine.scratch_folder(),
                model=self._model(),
                field=self.field.folder() if is_known else None,
                **vars(ground),
            )
            self._checking = self._engine.start(tr("Checking flights"), job, lambda found: self._show(found, job.out))
            self._checking.failed.connect(lambda error: self.message.refuse(error) if error else None)
        except NdsError as error:
            self.message.refuse(error)

    def _show(self, inspection: Inspection, folder: Path) -> None:
        for picker, report in zip(self.chosen, inspection.flights, strict=True):
            picker.show_report(report, folder)
        self.ground.show_field(self.field.known, inspection.found)
        self.checked.emit()
        if inspection.problem:
            self.message.say(*worded(inspection.problem), problem=True)
        else:
            self.message.say(*self._advice, self._on_left_out(), *worded(*inspection.notices))
