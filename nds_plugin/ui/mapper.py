"""Making a run of the flights that are chosen, and putting it on the map."""

from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QObject, pyqtSignal

from nds_plugin.jobs.requests import ChangeJob, MapJob, SampleJob
from nds_plugin.jobs.results import Change, Run, SampleField
from nds_plugin.layers import results, runs
from nds_plugin.layers.fields import new_folder
from nds_plugin.layers.flights import add_sample
from nds_plugin.records.field import Field
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.flights_panel import FlightsPanel
from nds_plugin.ui.map_buttons import MapButtons
from nds_plugin.ui.map_tools import zoom_to, zoom_to_layer
from nds_plugin.ui.zones_panel import ZonesPanel


class Mapper(QObject):
    """It does what Detect, Predict and the sample's button ask for."""

    mapped = pyqtSignal()

    def __init__(
        self, canvas: QgsMapCanvas, flights: FlightsPanel, maps: MapButtons, zones: ZonesPanel, activity: Activity
    ) -> None:
        super().__init__(flights)
        self._canvas = canvas
        self._flights = flights
        self._maps = maps
        self._zones = zones
        self._activity = activity
        maps.detect.clicked.connect(lambda: self.map())
        maps.predict.clicked.connect(lambda: self.map(is_forecast=True))
        flights.list.changed.connect(self._follow_flights)
        flights.checked.connect(self._follow_flights)
        flights.sample.clicked.connect(self.try_sample)

    def map(self, is_forecast: bool = False) -> None:
        """Detects, or predicts for the spray date."""
        title = tr("Predicting crop stress") if is_forecast else tr("Detecting crop stress")
        self._activity.message.say()
        self._flights.when_ordered(
            self._activity, lambda: self._activity.start(title, lambda: self._job(is_forecast), self._show_run)
        )

    def try_sample(self) -> None:
        """Loads the sample field, and detects."""

        def show(job: SampleJob, sample: SampleField) -> None:
            flights, boundary = add_sample(job.out, sample)
            zoom_to(self._canvas, next(boundary.getFeatures()).geometry(), boundary.crs())
            if self._flights.choose(flights):
                self._flights.ground.boundary.setLayer(boundary)
                self.map()

        if not self._activity.is_busy:
            self._activity.start(tr("Loading the sample field"), lambda: SampleJob(new_folder("sample")), show)

    def _follow_flights(self) -> None:
        self._maps.follow_flight(self._flights.latest.shown_date() if self._flights.chosen else None)

    def _job(self, is_forecast: bool) -> MapJob:
        flights, ground = self._flights.inputs()
        field = Field(self._flights.field_folder())
        name = f"{self._flights.latest.shown_date() or 'undated'}_{'predict' if is_forecast else 'detect'}"
        self._follow_flights()
        spray_on = self._maps.spray_on if is_forecast else None
        return MapJob(
            flights,
            new_folder(name, field.folder),
            ahead=int(is_forecast and spray_on is None),
            spray_on=spray_on,
            model=self._maps.model,
            device=self._maps.device.currentData(),
            zoning=self._zones.wanted.settings_for(field),
            field=field.folder,
            field_name=self._flights.field.name,
            earlier_runs=tuple(runs.run_folders()),
            **vars(ground),
        )

    def _show_run(self, job: MapJob, run: Run) -> None:
        zones = results.add_run(job.out, run)
        self._zones.take(zones)
        self._flights.field.show_field(self._zones.field())
        self._flights.hand_over()
        self._maps.show_device(run.device)
        zoom_to_layer(self._canvas, zones)
        self.mapped.emit()
        if job.spray_on and not run.ahead:
            self._activity.message.say(tr("The spray date is so near the latest flight that its own map is the best."))
        if partner := runs.partner_of(run):
            detection, forecast = (partner, job.out) if run.ahead else (job.out, partner)
            change = ChangeJob(forecast, detection, run.zoning.settings.threshold)
            self._activity.start(tr("Comparing the forecast with today"), lambda: change, self._show_change)

    def _show_change(self, job: ChangeJob, change: Change) -> None:
        results.add_change(job.out, change)
        new = tr("{0} of the forecast shows no stress yet, and is drawn in white.")
        self._activity.message.say(new.format(measures().area(change.new_ha)))
