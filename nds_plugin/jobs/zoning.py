"""What shapes zones, the classes that they have, and the marks that scouts leave."""

from dataclasses import dataclass

from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError

HEALTHY, UNSEEN, NO_SPRAY, CHECK, STRESS = "healthy", "unseen", "no-spray", "check", "stress"

# Whether fertiliser can help. A mark's `stress` column holds this, as 1 or 0.
CAUSES = {"nitrogen": True, "sulphur": True, "other nutrient": True, "water": False, "disease": False}
POINT_RADIUS_M = 5  # of the ground that a scout's point stands for: about a phone's error


def stress_classes(count: int) -> list[str]:
    """Least certain first."""
    return [STRESS] if count == 1 else [f"{STRESS} {number + 1}" for number in range(count)]


@dataclass(frozen=True)
class ZoneSettings:
    threshold: float = options.THRESHOLD.default
    boom_m: float = options.BOOM.default
    section_m: float = options.SECTION.default
    heading_deg: float | None = None
    ab_line: str | None = None  # WKT in WGS84; it overrides the heading
    classes: int = int(options.CLASSES.default)
    whole_boom: bool = False
    min_area_ha: float = options.MIN_AREA.default
    margin_m: float = options.MARGIN.default
    no_spray: tuple[str, ...] = ()  # WKT in WGS84
    setback_m: float = options.SETBACK.default
    check_strips: int = int(options.CHECK_STRIPS.default)

    def __post_init__(self) -> None:
        options.THRESHOLD.check(self.threshold)
        options.BOOM.check(self.boom_m)
        options.SECTION.check(self.section_m)
        options.HEADING.check(self.heading_deg)
        options.CLASSES.check(self.classes)
        options.MIN_AREA.check(self.min_area_ha)
        options.MARGIN.check(self.margin_m)
        options.SETBACK.check(self.setback_m)
        options.CHECK_STRIPS.check(self.check_strips)
        if self.section_m > self.boom_m:
            raise NdsError(f"A {self.section_m:g} m section does not fit a {self.boom_m:g} m boom: check both widths.")


def needs_whole_boom(classes: int, base_rate: float) -> bool:
    """Sections switch on and off, but most machines meter one rate across the boom."""
    return classes > 1 or base_rate > 0
