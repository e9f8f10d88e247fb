"""Ordering the layers that the user selects: at once by their names, and then by the dates that the engine finds."""

from collections.abc import Callable

from qgis.core import QgsProject, QgsRasterLayer

from nds_plugin.jobs import results
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MAX_FLIGHTS, DatesJob
from nds_plugin.layers.inputs import read_flight
from nds_plugin.layers.order import Dates, likely_dates, oldest_first
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.worker.engine import Engine


class FlightOrder:
    """`show` is given the layers and their dates, oldest first, each time that more is known."""

    def __init__(self, engine: Engine, show: Callable[[Dates], None]) -> None:
        self._engine = engine
        self._show = show
        self._pending: DatesJob | None = None
        self._layer_ids: list[str] = []  # of that job's flights
        self.is_guessed = False
        self.drops_undated = False

    def take(self, layers: list[QgsRasterLayer]) -> None:
        """Orders a new selection."""
        self.give_up()
        self._use(likely_dates(layers))
        if len(layers) < 2:
            return
        self._layer_ids = [layer.id() for layer in layers]
        try:
            job = DatesJob(tuple(map(read_flight, layers)), self._engine.scratch_folder())
            self._pending = job
            self._engine.start(tr("Dating flights"), job, lambda found: self._finish(job, found))
        except NdsError:  # a layer that cannot be read, or no engine yet
            self._note_guess(len(layers))

    def give_up(self) -> None:
        """Leaves the order as it is, since the user has settled it."""
        self._pending = None
        self.is_guessed = False
        self.drops_undated = False

    def when_dated(self, activity: Activity, go_on: Callable[[], None]) -> None:
        """Calls `go_on` now or, if the engine has yet to answer, after a wait that `activity` shows."""

        def finish(job: DatesJob, found: results.Dates) -> None:
            self._finish(job, found)
            go_on()

        if pending := self._pending:
            activity.start(tr("Dating flights"), lambda: pending, finish)
        else:
            go_on()

    def _finish(self, job: DatesJob, found: results.Dates) -> None:
        if job is self._pending:
            self._pending = None
            layers = map(QgsProject.instance().mapLayer, self._layer_ids)
            self._use({layer: day for layer, day in zip(layers, found.dates, strict=True) if layer is not None})

    def _use(self, dates: Dates) -> None:
        self._note_guess(0 if all(dates.values()) else len(dates))
        self._show({layer: dates[layer] for layer in oldest_first(dates)})

    def _note_guess(self, layers: int) -> None:
        self.is_guessed = layers > 1
        self.drops_undated = layers > MAX_FLIGHTS
