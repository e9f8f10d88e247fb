"""The zones that the user wants: by the settings on show, together with what their field remembers."""

from dataclasses import replace
from pathlib import Path

from qgis.core import QgsVectorLayer

from nds_plugin.jobs.options import FORGET_DIRECTION
from nds_plugin.jobs.requests import ZonesJob
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.layers.inputs import layer_file
from nds_plugin.layers.runs import ZonesNote, run_of
from nds_plugin.records.field import Field, Guidance, field_of
from nds_plugin.ui.zone_settings import ZoneSettingsBox


class WantedZones:
    """It knows which field the settings are for, so that what belongs to one is never carried to another."""

    def __init__(self, settings: ZoneSettingsBox) -> None:
        self.settings = settings
        self._field_folder: Path | None = None
        self._is_of_named_field = False
        self.rate_count = 1  # besides 0

    def settings_for(self, field: Field) -> ZoneSettings:
        """What a new run of `field` starts with."""
        is_in_hand = self._field_folder in (None, field.folder.resolve())
        return self.settings.read() if is_in_hand else self.settings.read_for(field.record.guidance)

    def are_of_another(self, field: Field | None) -> bool:
        """Whether the settings are not for `field`, which is None if it is new. A run with no field may join any."""
        folder = field.folder.resolve() if field else None
        return folder != self._field_folder and (self._is_of_named_field or self._field_folder is None)

    def turn_to(self, field: Field | None) -> None:
        """Shows the settings of a field that has no zones in hand."""
        self._field_folder = field.folder.resolve() if field else None
        self._is_of_named_field = True
        self.settings.show_field(field.record.guidance if field else Guidance(), None)

    def follow(self, field: Field, note: ZonesNote) -> None:
        """Shows the settings of the field whose zones are now in hand."""
        earlier = self._field_folder
        self._field_folder = field.folder.resolve()
        self._is_of_named_field = bool(field.name)
        if earlier in field.runs:  # that run has just joined this field, and brings its settings
            self.settings.follow_field(guidance_of(field, note), keep=True)
        elif earlier != self._field_folder:
            ab_layer = note.ab_layer or (None if earlier else self.settings.ab_layer_id)
            self.settings.show_field(guidance_of(field, note), ab_layer)

    def are_drawn(self, zones: QgsVectorLayer, note: ZonesNote) -> bool:
        """Whether `zones` were drawn with the settings that are wanted now."""
        drawn = note.zoning.settings
        wanted = self.job(zones, note).zoning
        in_reach = self.settings.no_spray_near(zones, 2 * wanted.clearance_m + 1)
        return replace(wanted, no_spray=()) == replace(drawn, no_spray=()) and set(in_reach) <= set(drawn.no_spray)

    def job(self, zones: QgsVectorLayer, note: ZonesNote, forget: tuple[str, ...] = ()) -> ZonesJob:
        """The job that draws them in place of `zones`."""
        guidance = guidance_of(field_of(run_of(zones)), note)
        given = self.settings.read(zones)
        if given.heading_deg is None and guidance.heading_deg is not None:  # the user has emptied its box
            forget += (FORGET_DIRECTION,)
        settings = guidance.without(forget).applied_to(given).suited_to(self.rate_count)
        return ZonesJob(layer_file(zones).parent, settings, forget=forget)


def guidance_of(field: Field, note: ZonesNote) -> Guidance:
    """What holds for the zones of `note`. A run that is its own field remembers none, so its zones pass theirs on."""
    own = Guidance.of(note.zoning.settings, ())
    if not field.name:
        return own
    guidance = field.record.guidance
    if note.zoning.revision:
        return guidance
    # These zones are from before their run joined the field, which may not have their no-spray areas yet.
    return replace(guidance, no_spray=tuple(dict.fromkeys(guidance.no_spray + own.no_spray)))
