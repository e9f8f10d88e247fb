"""What shapes zones, and the classes that they have."""

from dataclasses import dataclass, replace

from nds_plugin.agronomy.machines import SPRAYER, Machine, usual_machine
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.option import check_options

HEALTHY = "healthy"
UNSEEN = "unseen"
UNSURE = "unsure"
NO_SPRAY = "no-spray"
CHECK = "check"
STRESS = "stress"
NO_ZONE = "no zone"  # what export puts where zones were deleted
BASE_CLASSES = (HEALTHY, UNSEEN, UNSURE)  # which get the base rate
UNTREATED_CLASSES = (NO_SPRAY, CHECK)
_RANKS = ("worst", "2nd worst", "3rd worst", "4th worst", "5th worst", "6th worst")
MACHINE_FIGURES = ("boom_m", "section_m", "speed_kmh", "response_s")  # which a `Machine` has by the same names


def stress_classes(count: int) -> list[str]:
    """The names of `count` classes of stress, worst first."""
    if count == 1:
        return [STRESS]
    return [f"{STRESS}: {rank}" for rank in (*_RANKS[: count - 1], "mildest")]


def numbered_classes(count: int) -> list[str]:
    """Their names, most certain first, in a run that has only a probability to grade by."""
    return [STRESS] if count == 1 else [f"{STRESS} {number}" for number in range(count, 0, -1)]


@dataclass(frozen=True)
class ZoneSettings:
    """How zones are drawn. What is left as None comes from the field's memory, the rates or the usual machine."""

    threshold: float = options.THRESHOLD.setting()
    machine_kind: str = options.MACHINE.setting()
    boom_m: float = options.BOOM.setting()
    section_m: float = options.SECTION.setting()
    speed_kmh: float = options.SPEED.setting()
    response_s: float = options.RESPONSE.setting()
    heading_deg: float | None = options.HEADING.setting()
    ab_line: str | None = options.AB_LINE.setting()  # WKT in WGS84
    classes: int | None = options.CLASSES.setting()
    whole_boom: bool | None = options.WHOLE_BOOM.setting()  # False is the user's word that sections meter apart
    min_area_ha: float = options.MIN_AREA.setting()
    margin_m: float = options.MARGIN.setting()
    no_spray: tuple[str, ...] = options.NO_SPRAY.setting()  # WKT in WGS84
    setback_m: float | None = options.SETBACK.setting()
    check_strips: int | None = options.CHECK_STRIPS.setting()

    def __post_init__(self) -> None:
        check_options(self)
        self._complete_machine()
        if self.ab_line and self.heading_deg is not None:
            raise NdsError("An AB line and a heading both set the driving direction: give one of them.")
        if self.section_m > self.boom_m:
            raise NdsError(
                "A {section:length} section does not fit a {boom:length} boom: check both widths.",
                section=self.section_m,
                boom=self.boom_m,
            )

    def _complete_machine(self) -> None:
        """Fills in the usual figures, so that zones record the machine that they were really drawn for."""
        usual = usual_machine(self.machine_kind or SPRAYER)
        figures = {name: getattr(self, name) or getattr(usual, name) for name in MACHINE_FIGURES}
        if not usual.sort.has_sections:
            if self.whole_boom is False or self.section_m not in (None, figures["boom_m"]):
                raise NdsError(f"A {usual.sort.title.lower()} has no sections: leave them out, or choose a sprayer.")
            figures["section_m"] = figures["boom_m"]
        for name, value in {"machine_kind": usual.kind, **figures}.items():
            object.__setattr__(self, name, value)

    @property
    def machine(self) -> Machine:
        """The machine that will follow the zones, without its name or limits."""
        return Machine(kind=self.machine_kind, **{name: getattr(self, name) for name in MACHINE_FIGURES})

    @property
    def class_count(self) -> int:
        """How many classes of stress there are."""
        return self.classes or 1

    @property
    def clearance_m(self) -> float:
        """The setback, or else the usual one."""
        return options.USUAL_SETBACK_M if self.setback_m is None else self.setback_m

    def suited_to(self, rate_count: int) -> "ZoneSettings":
        """The settings for a map with this many rates besides 0.

        Sections switch on and off, but most machines meter one rate across the boom.
        """
        is_open = self.whole_boom is None and self.machine.sort.has_sections
        needs_whole_boom = is_open and max(rate_count, self.class_count) > 1
        return replace(self, whole_boom=True) if needs_whole_boom else self
