"""Drawing zones again, without trying the same thing twice."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.options import FORGET_DIRECTION
from nds_plugin.jobs.requests import ZonesJob
from nds_plugin.jobs.results import Zoning
from nds_plugin.layers import results, runs
from nds_plugin.layers.runs import ZonesNote
from nds_plugin.records.field import field_of
from nds_plugin.translation import tr
from nds_plugin.ui.activity import Activity
from nds_plugin.ui.wanted_zones import WantedZones


class Redrawer(QObject):
    """It replaces the zones that `in_hand` gives with those that are wanted."""

    drawn = pyqtSignal(QgsVectorLayer)

    def __init__(self, activity: Activity, wanted: WantedZones, in_hand: Callable[[], QgsVectorLayer | None]) -> None:
        super().__init__()
        self._activity = activity
        self._wanted = wanted
        self._in_hand = in_hand
        self._last_try: object = None
        self.refused_id = ""  # of zones that the engine has found out of date

    @property
    def has_given_up(self) -> bool:
        """Whether its last try came to nothing."""
        return self._last_try is not None and not self._activity.is_busy

    def try_once(self, note: ZonesNote) -> None:
        """Redraws, unless just that has failed before. Then it waits for a click."""
        attempt = self._attempt(note)
        if attempt != self._last_try:
            self._last_try = attempt
            self.redraw()

    def rest(self) -> None:
        """Forgets its last try, as the zones are current."""
        self._last_try = None

    def hold_refused(self, zones: QgsVectorLayer, note: ZonesNote) -> None:
        """Refused zones wait for a click, or their redrawing would wipe out the reason."""
        self.refused_id = zones.id()
        with suppress(NdsError):  # their panel says what is wrong
            self._last_try = self._attempt(note)

    def redraw(self, forget: tuple[str, ...] = ()) -> None:
        """Starts the job, in which the field first forgets the parts that `forget` names."""
        zones = self._in_hand()
        note = runs.zones_note(zones)
        if zones is None or note is None:
            return
        settings = self._wanted.settings
        if FORGET_DIRECTION in forget:
            settings.ab_line.setLayer(None)
        earlier = zones.id()
        sources = replace(note, ab_layer=settings.ab_layer_id, no_spray_layers=settings.no_spray_ids)

        def show(job: ZonesJob, zoning: Zoning) -> None:
            self.rest()
            self.drawn.emit(results.add_zones(job.out, replace(sources, zoning=zoning), runs.group_of(earlier)))
            results.retire(earlier)

        self._activity.start(tr("Drawing zones"), lambda: self._wanted.job(self._in_hand(), note, forget), show)

    def _attempt(self, note: ZonesNote) -> object:
        zones = self._in_hand()
        return self._wanted.job(zones, note), field_of(runs.run_of(zones)).record.revision
