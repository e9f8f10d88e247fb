"""Going on where the user left off: in a project that is reopened, and in a field that is turned to."""

from contextlib import suppress
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgsMapCanvas

from nds_plugin.agronomy.products import Product
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.flight import Flight
from nds_plugin.jobs.parsing import bands_text
from nds_plugin.layers import runs
from nds_plugin.layers.fields import boundary_layer_of
from nds_plugin.layers.flights import in_project, layers_of, show_flights
from nds_plugin.layers.project_state import ChosenFlight, ProjectState, read_state, write_state
from nds_plugin.layers.results import add_run
from nds_plugin.records.field import Field, field_of, is_field
from nds_plugin.records.run import read_run
from nds_plugin.ui.flights_panel import FlightsPanel
from nds_plugin.ui.map_tools import zoom_to_layer
from nds_plugin.ui.rate_table import RateTable
from nds_plugin.ui.zones_panel import ZonesPanel


class Continuity:
    """It keeps the flights, the zones and the product in step with the field."""

    def __init__(self, canvas: QgsMapCanvas, flights: FlightsPanel, zones: ZonesPanel, rates: RateTable) -> None:
        self._canvas = canvas
        self._flights = flights
        self._zones = zones
        self._rates = rates
        zones.opened.connect(self._show_inputs_of)
        flights.field_found.connect(zones.turn_to)
        flights.field.chosen.connect(self._open_chosen_field)

    def save(self) -> None:
        """Keeps the dock's choices in the project."""
        flights = self._flights
        field = flights.field.known
        boundary = flights.ground.boundary.currentLayer()
        product = Product()
        with suppress(NdsError):
            product = self._rates.analysis.read()
        state = ProjectState(
            field=QgsProject.instance().writePath(str(field.folder)) if field else "",
            flights=tuple(picker.choice() for picker in flights.chosen),
            # A project keeps no selection, so a selected boundary comes from the field's own memory.
            boundary_id="" if boundary is None or flights.ground.is_selected_only else boundary.id(),
            no_spray_ids=self._zones.settings.no_spray_ids,
            product=product,
            unit=self._rates.unit_name,
            drawing=flights.ground.drawing,
        )
        write_state(state)

    def restore(self) -> None:
        """Brings back the choices of the project that is open."""
        project = QgsProject.instance()
        state = read_state()
        self._flights.field.show_field(None)
        if state:
            self._zones.settings.list_layers(state.no_spray_ids)
        self._zones.open_shown()
        if state:
            folder = Path(project.readPath(state.field))
            with suppress(NdsError):  # its zones say what is wrong with it
                field = Field(folder) if state.field and is_field(folder) else None
                self._flights.restore(field, list(state.flights), project.mapLayer(state.boundary_id))
            self._flights.ground.show_drawing(state.drawing)
            self._rates.show_product(state.product, state.unit)
        if self._flights.chosen:
            self._flights.check_soon()

    def open_run(self, folder: Path, name: str = "") -> None:
        """Turns to a run, which is added with its flights if the project lacks it. `name` is its field's."""
        run = read_run(folder)
        zones = runs.zones_of(folder) or add_run(folder, run, name)
        show_flights(run, zones)
        self._zones.open(zones, keep_machine=True)
        zoom_to_layer(self._canvas, zones)

    def follow_name(self) -> None:
        """Shows the field's name as it is now, since an export can change it."""
        if field := self._flights.field.known:
            with suppress(NdsError):
                self._flights.field.show_field(Field(field.folder))

    def _show_inputs_of(self, zones: QgsMapLayer) -> None:
        """So that the next Detect or Predict is of the field that the user is looking at."""
        with suppress(NdsError):
            run = runs.run_of(zones)
            field = field_of(run)
            known = self._flights.field.known
            if run.record is None or (known and known.folder.resolve() == field.folder.resolve()):
                return
            if not self._flights.ground.leave():
                self._zones.layers.setLayer(None)
                self._open_latest(known, with_flights=False)
                return
            choices = [choice for flight in run.record.flights if (choice := _choice_of(flight, zones))]
            latest = in_project(run.record.flights[-1], zones)
            needs_layer = latest and run.record.boundary and not field.name  # a named field has its own
            boundary = boundary_layer_of(run.path, latest) if needs_layer else None
            self._flights.restore(field if field.name else None, choices, boundary)

    def _open_chosen_field(self) -> None:
        """Turns to the latest run of the field that the user has picked. Flights that suit it stay chosen."""
        field = self._flights.field.known
        if field is None:
            return
        keeps_flights = self._flights.suit_field()
        self._flights.stop_checking()  # which would name a field of its own while the user is being asked
        if not (keeps_flights or self._flights.ground.leave()):
            self._flights.field.go_back()
            self._flights.check_soon()
            return
        self._flights.field.settle()
        self._open_latest(field, with_flights=not keeps_flights)
        if keeps_flights:
            self._flights.check_soon()

    def _open_latest(self, field: Field | None, *, with_flights: bool) -> None:
        folders = Field(field.folder).runs if field else []  # as they are now, since a ranking may have added one
        for folder in reversed(folders):
            with suppress(NdsError):
                zones = runs.zones_of(folder) or add_run(folder, read_run(folder))
                if with_flights:
                    show_flights(read_run(folder), zones)
                    self._flights.field.show_field(None)
                self._zones.open(zones, keep_machine=True)
                zoom_to_layer(self._canvas, zones)
                return


def _choice_of(flight: Flight, zones: QgsMapLayer) -> ChosenFlight | None:
    """A run's flight as the user would choose it; None unless the project has all its files."""
    ids = [layer.id() for layer in layers_of(flight, zones)]
    if len(ids) < len(flight.files):
        return None
    return ChosenFlight(ids[0], flight.date, bands_text(flight), tuple(ids[1:]))
