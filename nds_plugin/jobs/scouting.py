"""Scouting, there and back: its jobs and their results."""

from dataclasses import dataclass
from pathlib import Path

from nds_plugin.agronomy.measures import Measures
from nds_plugin.jobs import options
from nds_plugin.jobs.flight import Flight
from nds_plugin.jobs.notices import Notice, NoticeKind


class ScoutingNotice(NoticeKind):
    """About what goes out to a scout, and what comes back."""

    NO_IMAGERY = "A flight is left out, as it cannot be read. {reason}"
    NO_HEALTHY_CROP = "No healthy crop was found to compare with."
    MORE_PATCHES = "Smaller patches that have an outline but no point: {count}."
    NO_VERDICT = "Kept, but nothing is marked there, as no verdict was given: {places}."
    NO_CAUSE = "Confirmed with a note but no cause, and so treated as short of nutrients: {places}."
    OVERRULED = "Brought back before and marked otherwise since, so the later mark stays: {places}."
    OUT_OF_REACH = (
        "A point speaks for the crop within {reach:length} of it, so {size:area} of {place} has no verdict yet, and"
        " goes by the map. Visit more of it, or give the patch itself a verdict."
    )
    WHOLE_PATCH = "A row with no position is a verdict on all {size:area} of {place}, but for spots with their own."
    PHOTOS_MISSING = "Photos that were named but not found, and so are not kept: {names}."
    OTHER_RUN = "{source} was made for another map of this field ({title}), so its verdicts cover that map's patches."
    UNNAMED_RUN = "{source} does not say which map it was made for, so its numbers are taken for those of {title}."


@dataclass(frozen=True)
class ScoutJob:
    """Writes what a scout takes along: a package for QField, points as GPX and KML, and a sheet to fill in."""

    run: Path  # or a zones file, whose threshold then counts in place of that of the run's latest zones
    out: Path
    area_unit: str = "ha"
    flights: tuple[Flight, ...] = ()  # where they are now, if they have moved since the run
    names_files: bool = False  # after the field and the flight, as the package always is


@dataclass(frozen=True)
class Scouting:
    """The files for a scout."""

    files: tuple[str, ...]  # the GPX and the KML
    points: int
    package: str
    sheet: str
    notices: tuple[Notice, ...] = ()

    def lines(self, folder: Path) -> list[str]:
        """What was written, and what each file is for."""
        return [
            f"Places to visit: {self.points}. The files are in {folder}.",
            f"For QField: {self.package}. For a GPS or a map app: {' or '.join(self.files)}.",
            f"To fill in at a desk: {self.sheet}.",
        ]


@dataclass(frozen=True)
class Note:
    """What a scout found at a point or on a polygon."""

    shape: str  # WKT in WGS84
    stress: bool = False
    cause: str = ""
    text: str = ""


@dataclass(frozen=True)
class MarkJob:
    """Gives the field of the run `out` a mark for each note in the file `notes`, or for the one note `drawn`."""

    out: Path
    notes: Path | None = None  # a layer, a QField package, GPX, KML, or a sheet by patch number
    drawn: Note | None = None  # as a point, it must lie in a patch or an unsure block, and is about all of it
    zones: Path | None = None  # whose patches the points are in; by default, the run's latest
    remove: bool = options.REMOVE.setting()
    original: Path | None = None  # the file that `notes` is a copy of, beside which its photos lie


@dataclass(frozen=True)
class Marking:
    """What a field's marks are now."""

    changed: int  # how many were added, or removed
    confirmed_ha: float
    ruled_out_ha: float
    notices: tuple[Notice, ...] = ()
    findings: int = 0  # how many were added, or removed

    def summary_in(self, measures: Measures) -> str:
        """The change and the totals, in the user's units."""
        findings = f" Findings changed: {self.findings}." if self.findings else ""
        return (
            f"Marks changed: {self.changed}.{findings} The field now has {measures.area(self.confirmed_ha)} confirmed"
            f" and {measures.area(self.ruled_out_ha)} ruled out."
        )
