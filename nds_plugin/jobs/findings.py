"""What a scout wrote down at one place. It outlasts the verdict, which a later mark may replace."""

import datetime
from dataclasses import dataclass

from nds_plugin.agronomy.causes import verdict_text
from nds_plugin.agronomy.seasons import Visit

HEALTHY_STOP = "Healthy"
UNSURE_STOP = "Unsure"


@dataclass(frozen=True)
class LabValue:
    """One figure of a tissue test, as it was written, since every lab has its own units."""

    name: str
    value: str

    def __str__(self) -> str:
        return f"{self.name} {self.value}".strip()


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One visit to one place."""

    place: str  # WKT in WGS84
    patch: int | None = None
    numbering: str = ""  # the id of the field whose lasting number that is, or of the run if it has none
    name: str = ""  # of a place that is no patch, or of one of a patch's several stops
    stress: bool | None = None  # None where the scout gave no verdict
    cause: str = ""
    note: str = ""
    tissue: str = ""
    lab: tuple[LabValue, ...] = ()
    photos: tuple[str, ...] = ()  # from the field's folder
    scouted: str = ""  # the day, like 2026-07-14, or as it was written if that has two readings
    visit: Visit = Visit(None, datetime.date.min)  # of the run that was scouted

    @property
    def title(self) -> str:
        """Where it was found."""
        return self.name or (patch_name(self.patch) if self.patch else "Outside the patches")

    @property
    def is_verdict(self) -> bool:
        """Whether it calls for a mark. That the healthy point is healthy is no news."""
        return self.stress is not None and (self.stress or self.name != HEALTHY_STOP)

    @property
    def verdict(self) -> str:
        """Such as 'Confirmed: nitrogen'; nothing if there is neither a verdict nor a cause."""
        if self.stress is None:
            return self.cause and f"Perhaps {self.cause}"
        return verdict_text(self.stress, self.cause) if self.is_verdict else self.cause

    @property
    def details(self) -> list[str]:
        """A line each for the note, the tissue result and the lab's values, where there are any."""
        lab = "; ".join(map(str, self.lab))
        return list(filter(None, (self.note, self.tissue and f"Tissue: {self.tissue}", lab and f"Lab: {lab}")))

    def __str__(self) -> str:
        heading = ", ".join(filter(None, (self.title, self.scouted)))
        return " | ".join(filter(None, (heading, self.verdict, *self.details, *self.photos)))

    def includes(self, other: "Finding") -> bool:
        """Whether it says all that `other` does, as a row does once the lab's values are added to it."""
        return (
            self.is_at(other)
            and other.stress in (None, self.stress)
            and other.cause in ("", self.cause)
            and other.scouted in ("", self.scouted)
            and other.note in self.note
            and other.tissue in self.tissue
            and set(other.lab) <= set(self.lab)
            and set(other.photos) <= set(self.photos)
        )

    def is_at(self, other: "Finding") -> bool:
        """Whether both are about the same place, on the same flight."""
        return (self.place, self.visit.flown) == (other.place, other.visit.flown)


def patch_name(number: int) -> str:
    """What a patch is called on a phone and in a report."""
    return f"Patch {number}"
