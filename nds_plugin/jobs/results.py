"""What jobs give back. Files are named relative to the job's `out` folder."""

import datetime
import json
from dataclasses import dataclass
from pathlib import Path

from nds_plugin.agronomy.measures import METRIC, Measures
from nds_plugin.agronomy.totals import Totals
from nds_plugin.jobs.codec import decode
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.requests import Flight
from nds_plugin.jobs.zoning import ZoneSettings

FORMAT_VERSION = 1  # of run.json and the GeoPackages beside it

PROBABILITY_FILE = "probability.tif"
STRESS_FILE = "stress.gpkg"
FIELD_FILE = "field.gpkg"
MARKS_FILE = "marks.gpkg"
ZONES_FILE = "zones.gpkg"
PREVIEW_FILE = "preview.png"
RUN_FILE = "run.json"
PATCHES_FOLDER = "patches"


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float  # of the whole job


@dataclass(frozen=True)
class Failure:
    message: str


@dataclass(frozen=True)
class FlightReport:
    date: datetime.date | None = None
    thumbnail: str | None = None
    band_names: tuple[str, ...] = ()  # given only when the user may have to choose among them


@dataclass(frozen=True)
class Inspection:
    flights: tuple[FlightReport, ...]  # in the order given
    problem: str | None = None
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Zoning:
    file: str
    settings: ZoneSettings
    field_ha: float
    stressed_ha: float
    treated_ha: float
    unseen_ha: float
    stress_dropped_ha: float
    healthy_treated_ha: float
    no_spray_ha: float

    @property
    def summary(self) -> str:
        return self.summary_in(METRIC)

    def summary_in(self, measures: Measures) -> str:
        area = measures.area
        unseen = f" {area(self.unseen_ha)} was not seen and gets the base rate." if self.unseen_ha else ""
        kept_clear = ""
        if self.settings.no_spray:
            kept_clear = f" {area(self.no_spray_ha)} is no-spray." if self.no_spray_ha else " No no-spray area is near."
        return (
            f"Stress zones cover {self.treated_ha / measures.hectares:.2f} of {area(self.field_ha)}. They leave out"
            f" {area(self.stress_dropped_ha)} of stress"
            f" and take in {area(self.healthy_treated_ha)} of healthy crop.{unseen}{kept_clear}"
        )


@dataclass(frozen=True)
class Shift:
    """How far an earlier flight was moved to match the latest."""

    east_m: float = 0
    north_m: float = 0

    def __str__(self) -> str:
        ways = {"east": self.east_m, "west": -self.east_m, "north": self.north_m, "south": -self.north_m}
        return " and ".join(f"{metres:g} m {way}" for way, metres in ways.items() if metres > 0)


@dataclass(frozen=True)
class Timing:
    stage: str
    seconds: float


@dataclass(frozen=True)
class Run:
    """The contents of run.json."""

    flights: tuple[Flight, ...]  # oldest first
    shifts: tuple[Shift, ...]
    boundary: str | None  # the name of its file; field.gpkg holds its shape
    ahead: int
    days_ahead: int
    model: str
    model_sha256: str
    device: str
    patches: int
    zoning: Zoning
    notices: tuple[Notice, ...]
    timings: tuple[Timing, ...]
    made_by: str
    format_version: int = FORMAT_VERSION

    @property
    def title(self) -> str:
        flown = self.flights[-1].date
        if not self.ahead:
            return f"Stress on {flown}" if flown else "Stress in the latest flight"
        if flown:
            return f"Forecast for {flown + datetime.timedelta(self.days_ahead)}"
        return f"Forecast for {self.days_ahead} days after the latest flight"

    @property
    def summary(self) -> str:
        return self.summary_in(METRIC)

    def summary_in(self, measures: Measures) -> str:
        if not self.patches:
            return f"{self.title}: no patch stands out. A shortage that is even across the field cannot be seen."
        patches = "1 patch" if self.patches == 1 else f"{self.patches} patches"
        share = self.zoning.stressed_ha / self.zoning.field_ha
        return f"{self.title}: {measures.area(self.zoning.stressed_ha)} in {patches}, {share:.1%} of the field."


def patches_beside(zones: Path) -> Path:
    """Zones that were drawn at another threshold than their run's have patches of their own."""
    return zones.parent / PATCHES_FOLDER / zones.name


def read_run(folder: Path) -> Run:
    try:
        stored = json.loads((folder / RUN_FILE).read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise NdsError(f"{folder} was made by a newer release: update the plugin to use it.")
        stored["notices"] = [
            {"kind": "TEXT", "template": "{text}", "values": {"text": n}} if isinstance(n, str) else n
            for n in stored["notices"]
        ]
        return decode(Run, stored)
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise NdsError(f"{folder / RUN_FILE} is missing or damaged: restore it, or run Detect again.") from error


@dataclass(frozen=True)
class Export:
    files: tuple[str, ...]  # the main one first
    totals: Totals  # of the files as they read back
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Scouting:
    files: tuple[str, ...]
    points: int


@dataclass(frozen=True)
class Change:
    file: str
    new_ha: float


@dataclass(frozen=True)
class Comparison:
    before: float
    after: float


@dataclass(frozen=True)
class Teaching:
    file: str
    started_from: str
    marks: int
    unusable_marks: int
    earlier_marks: int
    right: Comparison | None  # the share of held-out marks' ground; None if there were too few
    flagged: Comparison  # the share of this field's unmarked ground
    replaced_marks: int = 0

    @property
    def is_better(self) -> bool:
        return self.right is not None and round(self.right.after, 2) > round(self.right.before, 2)

    @property
    def summary(self) -> str:
        earlier = f", and the {self.earlier_marks} that it had before" if self.earlier_marks else ""
        lines = [f"Taught {self.started_from} with {self.marks} mark{'s' * (self.marks > 1)}{earlier}."]
        if self.replaced_marks:
            lines.append(f"They replace the {self.replaced_marks} that it had from the same run and file.")
        if self.unusable_marks:
            lines.append(f"Left out, as too small, overruled or off the flown field: {self.unusable_marks}.")
        if self.right is None:
            lines.append("That is too few to test it: make six marks or more, some confirmed and some ruled out.")
        else:
            lines.append(
                f"On marks held out it gets {self.right.after:.0%} right, against {self.right.before:.0%} before."
            )
            if not self.is_better:
                verdict = "worse" if self.right.after < self.right.before - 0.005 else "no better"
                lines.append(f"That is {verdict}: keep using {self.started_from}, or mark where it is wrong.")
        lines.append(f"It flags {self.flagged.after:.1%} of the unmarked ground, against {self.flagged.before:.1%}.")
        return " ".join(lines)


@dataclass(frozen=True)
class SampleField:
    flights: tuple[str, ...]
    boundary: str


@dataclass(frozen=True)
class Diagnosis:
    lines: tuple[str, ...]
    device: str = ""
    problem: str | None = None


Result = Inspection | Run | Zoning | Export | Scouting | Change | Teaching | SampleField | Diagnosis
