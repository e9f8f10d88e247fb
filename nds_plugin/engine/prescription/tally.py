"""What zones add up to, field by field."""

from collections import Counter

import numpy as np
import shapely

from nds_plugin.agronomy.severity import StressClass
from nds_plugin.engine.analysis.stress_map import StressMap
from nds_plugin.engine.geo.arrays import Floats, Integers, Mask
from nds_plugin.engine.geo.vectors import Geometries
from nds_plugin.engine.prescription.classes import FIRST_STRESS, NO_SPRAY, UNSEEN
from nds_plugin.jobs.results import Zoning
from nds_plugin.jobs.zoning import ZoneSettings

_ALL_STRESS = 0  # a code that no class has


class Tally:
    """The areas of the zones and of what the maps show, and the sufficiency of the stress in each class."""

    def __init__(self, settings: ZoneSettings, class_names: list[str]) -> None:
        self.settings = settings
        self.class_names = class_names
        self.zone_ha = np.zeros(len(class_names))  # by code, as are the next two
        self.sufficiency_sums = np.zeros(len(class_names))
        self.measured_px = np.zeros(len(class_names))
        self.map_px: Counter[str] = Counter()
        self.pixel_ha = 0.0

    def add(self, stress: StressMap, unsure: Mask, zones: Geometries, codes: Integers) -> None:
        """Counts in one field's zones, which have the classes `codes`."""
        self.zone_ha += np.bincount(codes, shapely.area(zones) / 10_000, len(self.class_names))
        stressed = stress.probability >= self.settings.threshold
        under = {code: stress.under(zones[codes == code]) for code in np.unique(codes[codes >= FIRST_STRESS])}
        treated = np.any([np.zeros_like(stressed), *under.values()], axis=0)
        is_measured = stressed & np.isfinite(stress.sufficiency)
        for code, pixels in (under | {_ALL_STRESS: stressed}).items():
            values = stress.sufficiency[pixels & is_measured]
            self.sufficiency_sums[code] += values.sum(dtype=float)
            self.measured_px[code] += values.size
        self.pixel_ha = stress.pixel_ha
        self.map_px.update(
            stressed_ha=int(stressed.sum()),
            stress_dropped_ha=int((stressed & ~treated).sum()),
            healthy_treated_ha=int((treated & stress.valid & ~stressed).sum()),
            unsure_ha=int(unsure.sum()),
        )

    @property
    def sufficiency_by_code(self) -> Floats:
        """The mean of the stressed ground in each class of stress; NaN for the others."""
        return np.asarray((self.sufficiency_sums / np.where(self.measured_px, self.measured_px, np.nan)).round(3))

    def zoning(self) -> Zoning:
        """The figures so far, with no file yet."""
        means = [None if np.isnan(mean) else float(mean) for mean in self.sufficiency_by_code]
        zone_ha = self.zone_ha.round(4).tolist()
        classes = list(map(StressClass, self.class_names, zone_ha, means, strict=True))[FIRST_STRESS:]
        map_ha = {name: round(pixels * self.pixel_ha, 4) for name, pixels in self.map_px.items()}
        return Zoning(
            file="",
            settings=self.settings,
            field_ha=round(float(self.zone_ha.sum()), 4),
            stressed_ha=map_ha["stressed_ha"],
            treated_ha=round(float(self.zone_ha[FIRST_STRESS:].sum()), 4),
            unseen_ha=zone_ha[UNSEEN],
            stress_dropped_ha=map_ha["stress_dropped_ha"],
            healthy_treated_ha=map_ha["healthy_treated_ha"],
            no_spray_ha=zone_ha[NO_SPRAY],
            unsure_ha=map_ha["unsure_ha"],
            stress_sufficiency=means[_ALL_STRESS],
            classes=tuple(reversed(classes)),
        )
