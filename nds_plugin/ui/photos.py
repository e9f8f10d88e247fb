"""Photos of the run in hand. The engine makes one of any flight that QGIS cannot draw as one."""

from qgis.core import QgsRasterLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from nds_plugin.jobs.photos import Photo, PhotoJob, photo_file
from nds_plugin.layers import results
from nds_plugin.layers.flights import flight_layer, is_photo, layers_of, relocated
from nds_plugin.layers.inputs import layer_file
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.zones_panel import ZonesPanel


class Photos(QObject):
    """Each is made when it is first looked at, since that reads the flight again. Flights count from the oldest."""

    arrived = pyqtSignal()

    def __init__(self, zones: ZonesPanel, activity: Activity) -> None:
        super().__init__(zones)
        self._zones = zones
        self._activity = activity
        self._asked: set[tuple[str, int]] = set()  # so that one that fails is not asked for again

    def layer(self, place: int) -> QgsRasterLayer | None:
        """A layer with the best picture that there is so far of one flight."""
        zones = self._zones.layer
        if zones is None or self._zones.run is None:
            return None
        self.require(place)
        path = layer_file(zones).with_name(photo_file(place))
        return QgsRasterLayer(str(path)) if path.exists() else flight_layer(self._zones.run.flights[place], zones)

    def require(self, place: int) -> None:
        """Puts the flight's photo in its run's group, now or once it is made, if the flight needs one."""
        zones = self._zones.layer
        run = self._zones.run
        if zones is None or run is None:
            return
        folder = layer_file(zones).parent
        flight = run.flights[place]
        layers = layers_of(flight, zones)
        if (folder / photo_file(place)).exists():
            results.add_photo(zones, place, str(flight.date or flight.name))
        elif layers and not all(map(is_photo, layers)) and (run.id, place) not in self._asked:
            self._asked.add((run.id, place))
            job = PhotoJob(folder, place, relocated(flight, zones))
            self._activity.start(tr("Making a photo"), lambda: job, self._announce)

    def _announce(self, job: PhotoJob, photo: Photo) -> None:
        self.arrived.emit()
