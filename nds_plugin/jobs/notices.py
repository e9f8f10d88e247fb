"""What a job has to say besides its result. A notice is a kind and its values, so any front end can word it."""

from dataclasses import dataclass, field
from enum import Enum

from nds_plugin.agronomy.measures import METRIC, Measures

Values = dict[str, str | float]  # areas in hectares, lengths in metres


class NoticeKind(Enum):
    """The base of each set of notices. A member's value is its wording, as `Measures.fill` takes it."""

    def __call__(self, **values: str | float) -> "Notice":
        """A notice of this kind."""
        return Notice(self.name, self.value, values)


@dataclass(frozen=True)
class Notice:
    """It holds its own wording, so a stored one outlasts its kind."""

    kind: str
    template: str
    values: Values = field(default_factory=dict)

    def is_a(self, *kinds: NoticeKind) -> bool:
        """Whether it is of any of `kinds`."""
        return any(self.kind == kind.name for kind in kinds)

    def text(self, measures: Measures = METRIC) -> str:
        """The sentence, in the user's units."""
        return measures.fill(self.template, self.values)

    def __str__(self) -> str:
        return self.text()


class DeviceNotice(NoticeKind):
    """About what ran the model."""

    DRIVER_TOO_OLD = "The CPU did the work, as the NVIDIA driver is too old or does not answer: update it."
    GPU_DIFFERS = "The CPU did the work, as the graphics card gave another answer for the same piece of the field."
    GPU_FAILED = "The CPU did the work, as the graphics card failed ({reason})."


class FieldNotice(NoticeKind):
    """About what a field remembers."""

    NOT_NUTRIENT = "{size:area} is marked as '{cause}', which names no nutrient, so it gets the base rate."
    MARKS_LAPSED = "{size:area} was confirmed as stress in another season, so it is judged afresh."
    MARKS_HELD = "{size:area} was ruled out in another season, and gets the base rate until it is unmarked."
    MARKS_CURED = "{size:area} that was confirmed as short has recovered since, so it is judged afresh."
    VARIETY_SHORT = "{size:area} that was marked as another variety has since fallen short, so it is judged afresh."
    STRIPS_GIVEN_UP = "Check strips that earlier zones left untreated are now treated, and can show no more: {count}."
    NOTES_ELSEWHERE = "Notes left out, as they lie off this field: {count}."
    NOTES_OFF_PATCH = "Points that lie in no patch, and so mark only {radius:length} round them: {count}."


class ExportNotice(NoticeKind):
    """What to know before a prescription goes to the machine."""

    FORECAST = "These zones are a forecast, {days} days ahead: they include ground that shows no stress yet."
    UNSCOUTED = "{size:area} of the {total:area} of stress zones is unscouted."
    RULED_OUT_TREATED = "{size:area} that scouts ruled out lies in the stress zones."
    UNSURE_LEFT = "{size:area} is pale but unsure, and gets only the base rate: mark it as short or as another variety."
    NOT_SHORT = "{size:area} of the stress zones has a sufficiency of 0.95 or more, and so does not measure short."
    UNSEEN_TREATED = "{size:area} that the latest flight does not show gets product too."
    STRESS_LEFT = "{size:area} of the stress zones gets nothing, as its rate is 0."
    HEALTHY_TREATED = "{size:area} classed as healthy gets as much as stressed ground, or more."
    WIDENED = "The zones were drawn again as wide as the {boom:length} boom, which meters one rate at a time."
    OTHER_MACHINE = (
        "These zones were drawn for a {machine}, but the product is {form}: if a {other} will apply it,"
        " draw them again for that machine."
    )
    SAME_FLIGHT = "Prescription {number} treats the same ground from the same flight: apply only one of the two."
    NO_FIELD = "These zones belong to no field, so no marks or earlier prescriptions were checked, and none is logged."
    FIELD_ELSEWHERE = "These zones are held against the marks and the log in {folder}."
    GRID_EDGES = "Zone edges are drawn to the nearest {cell:length}, and never into a no-spray zone."


class Question(NoticeKind):
    """What the user must say yes to before an export."""

    HIGH_DOSE = "{rate} is far more than a usual dose of fertiliser."
    NUTRIENT_NOT_HELD = "{size:area} is marked as short of {nutrient}, which {product} is not known to hold."
    TREATED_BEFORE = (
        "{size:area} of this ground has already had {rates} of {product} this season"
        " (prescription {number}, from the flight of {flight})."
    )
    NEWER_FLIGHT = "These zones are from the flight of {flown}, but the field has a newer map, of {newer}."
    NONE_SHORT = "The stress zones measure as green as the reference, and no scout has confirmed them."
    UNIT_ASSUMED = "The rates that were typed into the zones have no unit, and would be applied as up to {rate}."
    GAPS = "{size:area} of the field lies in no zone, and gets nothing, whatever the base rate."
    OUTSIDE_BOUNDARY = "{size:area} of the ground to be treated lies outside the field's present boundary."
    OUTLINE_UNCONFIRMED = (
        "The base rate would cover {size:area} whose outline was found in the imagery, and which nobody has confirmed"
        " as your field. A boundary would settle it."
    )
    BY_SECTION = "These zones give different rates within one boom width, and most machines meter only one."
    RUN_LOST = "The run or field of {zones} cannot be found, so its marks and earlier prescriptions cannot be checked."
