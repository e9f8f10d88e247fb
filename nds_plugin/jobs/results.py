"""What jobs give back. Files are named relative to the job's `out` folder."""

import datetime
from dataclasses import dataclass
from pathlib import Path

from nds_plugin.agronomy.measures import METRIC, Measures
from nds_plugin.agronomy.severity import StressClass
from nds_plugin.agronomy.totals import Totals
from nds_plugin.jobs.farm import Ranking
from nds_plugin.jobs.flight import FlightReport
from nds_plugin.jobs.measurement import Effect, Reference, Sufficiency
from nds_plugin.jobs.notices import Notice
from nds_plugin.jobs.photos import Photo
from nds_plugin.jobs.report import ReportFacts
from nds_plugin.jobs.requests import Flight, Names
from nds_plugin.jobs.scouting import Marking, Scouting
from nds_plugin.jobs.teaching import Comparison, Teaching
from nds_plugin.jobs.zoning import ZoneSettings

__all__ = [
    "Change",
    "Comparison",
    "Dates",
    "Diagnosis",
    "Export",
    "FieldLink",
    "FlightReport",
    "Inspection",
    "Marking",
    "Progress",
    "Ranking",
    "ReportFacts",
    "Result",
    "Run",
    "SampleField",
    "Scouting",
    "Shift",
    "Teaching",
    "Timing",
    "Zoning",
]

RUN_VERSION = 2


@dataclass(frozen=True)
class Progress:
    """How far a job has come."""

    stage: str
    fraction: float  # of the whole job


@dataclass(frozen=True)
class Dates:
    """The date of each flight, in the order given."""

    dates: tuple[datetime.date | None, ...]
    groups: tuple[tuple[int, ...], ...] = ()  # the places of those that make one flight


@dataclass(frozen=True)
class Inspection:
    """Whether flights can be mapped."""

    flights: tuple[FlightReport, ...]  # in the order given
    problem: Notice | None = None
    notices: tuple[Notice, ...] = ()
    found: tuple[str, ...] = ()  # with no boundary: the fields in the imagery, largest first, as WKT in WGS84


@dataclass(frozen=True)
class Zoning:
    """A zones file, the settings that it was drawn with, and its areas."""

    file: str
    settings: ZoneSettings
    field_ha: float
    stressed_ha: float
    treated_ha: float
    unseen_ha: float
    stress_dropped_ha: float
    healthy_treated_ha: float
    no_spray_ha: float
    unsure_ha: float = 0  # pale ground that is neither flagged nor marked
    stress_sufficiency: float | None = None  # the mean of the stressed ground
    classes: tuple[StressClass, ...] = ()  # worst first
    revision: str = ""  # of the field, when they were drawn
    notices: tuple[Notice, ...] = ()

    @property
    def summary(self) -> str:
        """The areas, in hectares."""
        return self.summary_in(METRIC)

    def summary_in(self, measures: Measures) -> str:
        """The areas, in the user's units."""
        area = measures.area
        lines = [
            f"Stress zones cover {area(self.treated_ha)} of {area(self.field_ha)}.",
            f"They leave out {area(self.stress_dropped_ha)} of stress",
            f"and take in {area(self.healthy_treated_ha)} of healthy crop.",
        ]
        if self.unsure_ha:
            lines.append(f"{area(self.unsure_ha)} is pale but unsure, and gets the base rate.")
        if self.unseen_ha:
            lines.append(f"{area(self.unseen_ha)} was not seen and gets the base rate.")
        if self.no_spray_ha:
            lines.append(f"{area(self.no_spray_ha)} is no-spray.")
        elif self.settings.no_spray:
            lines.append("No no-spray area is near.")
        return " ".join(lines)


@dataclass(frozen=True)
class Shift:
    """How far an earlier flight was moved to match the latest."""

    east_m: float = 0
    north_m: float = 0


@dataclass(frozen=True)
class Timing:
    """How long a stage of a job took."""

    stage: str
    seconds: float


@dataclass(frozen=True)
class FieldLink:
    """Where a run finds its field: beside it if they have moved together, or else where it was."""

    id: str
    relative: str
    absolute: str


@dataclass(frozen=True, kw_only=True)
class Run:
    """One Detect or Predict, as run.json holds it."""

    id: str
    field: FieldLink | None  # None if it is its own field
    made_on: datetime.date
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
    sufficiency: Sufficiency | None = None
    effects: tuple[Effect, ...] = ()  # of the logged prescriptions that left check strips
    has_whole_points: bool = False  # up to release 0.3.0, a point in its marks.gpkg stood for a patch of any size
    format_version: int = RUN_VERSION

    @property
    def title(self) -> str:
        """What it shows, and for which day."""
        flown = self.flights[-1].date
        if not self.ahead:
            return f"Stress on {flown}" if flown else "Stress in the latest flight"
        if flown:
            return f"Forecast for {flown + datetime.timedelta(self.days_ahead)}"
        return f"Forecast for {self.days_ahead} days after the latest flight"

    @property
    def summary(self) -> str:
        """What was found, in hectares."""
        return self.summary_in(METRIC)

    def summary_in(self, measures: Measures) -> str:
        """What was found, in the user's units."""
        zoning = self.zoning
        if self.patches:
            patches = "1 patch" if self.patches == 1 else f"{self.patches} patches"
            share = zoning.stressed_ha / zoning.field_ha
            lines = [f"{self.title}: {measures.area(zoning.stressed_ha)} in {patches}, {share:.1%} of the field."]
        else:
            lines = [f"{self.title}: no patch stands out."]
            if not (self.sufficiency and self.sufficiency.reference == Reference.STRIP):
                lines.append("A shortage that is even across the field cannot be seen without an N-rich strip.")
        if zoning.stress_sufficiency is not None:
            lines.append(f"The stress has a sufficiency of {zoning.stress_sufficiency:.2f}.")
        if zoning.unsure_ha:
            lines.append(f"{measures.area(zoning.unsure_ha)} is pale but unsure: it may be another variety, or short.")
        return " ".join(lines)


@dataclass(frozen=True)
class Export:
    """Sprayer files or, for a review, what they would hold."""

    files: tuple[str, ...]  # the main one first
    totals: Totals  # of the files as they read back
    names: Names
    notices: tuple[Notice, ...]
    questions: tuple[Notice, ...]  # which an export has had a yes to
    logged: Path | None = None  # the rates that read back, as polygons in the field's log


@dataclass(frozen=True)
class Change:
    """What a forecast flags and a detection does not."""

    file: str
    new_ha: float


@dataclass(frozen=True)
class SampleField:
    """The files of the sample field."""

    flights: tuple[str, ...]
    boundary: str


@dataclass(frozen=True)
class Diagnosis:
    """The engine's versions, and what is wrong with it."""

    lines: tuple[str, ...]
    device: str = ""
    problem: str | None = None


Result = (
    Dates
    | Inspection
    | Run
    | Ranking
    | Zoning
    | Marking
    | Export
    | Scouting
    | ReportFacts
    | Photo
    | Change
    | Teaching
    | SampleField
    | Diagnosis
)
