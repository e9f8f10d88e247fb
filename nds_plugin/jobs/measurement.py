"""The measured half of a run: how short the crop is, and whether treating it worked."""

import datetime
from dataclasses import dataclass

from nds_plugin.agronomy.measures import Measures
from nds_plugin.jobs.notices import NoticeKind
from nds_plugin.jobs.words import Word


class Status(Word):
    """How a patch has changed since the flight before."""

    NEW = "new"
    GROWING = "growing"
    STEADY = "steady"
    RECOVERING = "recovering"


class Reference(Word):
    """What has a sufficiency of 1."""

    BEST_CROP = "the best crop of the field"
    EACH_PART = "the best crop of each part or variety"
    STRIP = "the N-rich strip"


@dataclass(frozen=True)
class Reading:
    """One band of a run's sufficiency raster."""

    date: datetime.date | None
    flight: str  # its name
    index: str
    is_visible: bool  # whether the index is of visible light alone, and so only ranks
    mean: float | None  # of the field; None if the flight shows no crop
    column: str  # of the patches, which holds each one's mean
    camera: str = ""  # its kind, as far as the bands and the pixel size show that

    def is_like(self, other: "Reading") -> bool:
        """Whether the same crop reads the same in both. Cameras put their red edge in different places."""
        return self.index == other.index and (self.camera == other.camera or not (self.camera and other.camera))

    @property
    def title(self) -> str:
        """Its date, or else its flight's name."""
        return str(self.date or self.flight)


@dataclass(frozen=True)
class Sufficiency:
    """What a run measured."""

    readings: tuple[Reading, ...]  # as the raster's bands: the latest flight, then ever earlier ones
    reference: Reference
    beside_strip: float | None = None  # the sufficiency of the crop next to the N-rich strip

    @property
    def latest(self) -> Reading:
        """The reading of the latest flight."""
        return self.readings[0]

    @property
    def method(self) -> str:
        """A sentence that names the index and the reference."""
        caveat = " An ordinary photo only ranks the ground." if self.latest.is_visible else ""
        beside = f" The crop beside it has {self.beside_strip:.2f}." if self.beside_strip else ""
        return f"Sufficiency is {self.latest.index}, against {self.reference}.{beside}{caveat}"


@dataclass(frozen=True, kw_only=True)
class Effect:
    """Treated ground against its check strips, before and after one logged prescription."""

    prescription: int  # its number in the field's log
    before: datetime.date
    after: datetime.date
    treated_ha: float  # that was compared
    check_ha: float
    treated_before: float  # each a mean sufficiency
    treated_after: float
    check_before: float
    check_after: float
    gain: float  # in sufficiency, over ground that was as short and was left
    low: float | None  # with `high`, the 95% interval of the gain; None if there is too little ground for one
    high: float | None
    is_of_one_camera: bool = True

    @property
    def is_shown(self) -> bool:
        """Whether the interval, as it is written, rules out no effect."""
        return self.low is not None and self.high is not None and not round(self.low, 2) <= 0 <= round(self.high, 2)

    def summary_in(self, measures: Measures) -> str:
        """The comparison and its verdict, in the user's units."""
        figures = (
            f"Prescription {self.prescription}, from {self.before} to {self.after}:"
            f" sufficiency went from {self.treated_before:.2f} to {self.treated_after:.2f}"
            f" on {measures.area(self.treated_ha)} of treated stress,"
            f" and from {self.check_before:.2f} to {self.check_after:.2f}"
            f" on {measures.area(self.check_ha)} of check strips."
        )
        if not self.is_of_one_camera:
            figures += " The flights are from different cameras, so only the difference between the two counts."
        if self.low is None or self.high is None:
            return f"{figures} That is too little ground to tell whether it worked."
        verdict = "No effect can be told from chance"
        if self.is_shown:
            verdict = "It worked" if self.gain > 0 else "Treated ground did worse"
        gain, low, high = (f"{round(value, 2) or 0:+.2f}" for value in (self.gain, self.low, self.high))
        return f"{figures} {verdict}: the gain is {gain} (95% interval {low} to {high})."


class SufficiencyNotice(NoticeKind):
    """About the reference and the varieties that sufficiency is measured by."""

    FIELD_SHORT = "The N-rich strip shows that the crop at large is short, so all that is 5% paler counts as stressed."
    STRIP_PALE = "The N-rich strip is paler than the crop beside it, so the best crop is the reference instead."
    STRIP_UNSEEN = "The flights show too little crop in and beside the N-rich strip, so the best crop is the reference."
    STRIP_HIDDEN = (
        "The latest flight does not show the N-rich strip, so the crop is taken to be as short as when it was last"
        " seen. Pale ground is unsure, and is not treated unless you mark it."
    )
    STRIP_SHADED = "The N-rich strip may lie in shade, so ground that is paler than it is unsure, and is not treated."
    SHORT_ONCE = (
        "The crop is a little paler than the N-rich strip, but in one flight only, so it is unsure:"
        " scout it, or fly again."
    )
    SHADED = "Shadow or haze lies on {size:area} of the latest flight, so the map there also goes by earlier flights."
    ONLY_FLIGHT_SHADED = (
        "{size:area} was taken for shadow or haze, where stress can be missed. If the light was even, the paler crop"
        " beside it may be short: scout it, or fly again."
    )
    NO_COMPARISON = "The check strips of prescription {number} show too little crop that was short to compare with."
    STRIP_NARROW = "The N-rich strip is under {least:length} wide, so the crop is shorter than it reads."
    PARTS_WITHOUT_STRIP = "{size:area} is of a part or variety with no N-rich strip, and is held against its best crop."
    STRIP_LAPSED = "The field's N-rich strip is from another season, and was not used."
    PLANTING_LAPSED = "The field's varieties are from another season, and were not used."
    GRADED_BY_PROBABILITY = "This run measured no sufficiency, so its classes follow probability: run Detect again."
