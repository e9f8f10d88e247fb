"""A field of a batch: what it is mapped from, and how that ended."""

import datetime
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import shapely

from nds_plugin.engine.batch.mosaics import Mosaic, by_day
from nds_plugin.engine.imagery.sequence import LONGEST_GAP_DAYS
from nds_plugin.jobs.flight import Flight
from nds_plugin.jobs.requests import MAX_FLIGHTS, SEASON_FLIGHTS
from nds_plugin.jobs.results import Run


@dataclass(frozen=True)
class Work:
    """A field to map. A table gives its `flights` and `boundary`; a layer gives its `mosaics` and `outline`."""

    name: str
    flights: tuple[Flight, ...] = ()
    boundary: Path | None = None
    mosaics: tuple[Mosaic, ...] = ()  # oldest first
    outline: shapely.Geometry | None = None  # in WGS84
    is_named: bool = True  # or else its name is only its number
    problem: str = ""
    field: Path = Path()  # its folder, once that has been found
    cache: Path | None = None  # of resampled flights, unless the field may be mapped on another computer

    @property
    def stem(self) -> str:
        """Its name, fit for a folder."""
        return re.sub(r"[^\w-]+", "_", self.name)[:40].strip("_-") or "field"

    @property
    def dates(self) -> list[datetime.date | None]:
        """Of each flight, once those are in order."""
        return [flight.date for flight in self.flights] or [day[0].flight.date for day in by_day(self.mosaics)]

    def latest(self, count: int) -> Work:
        """With only its last flights."""
        mosaics = tuple(mosaic for day in by_day(self.mosaics)[-count:] for mosaic in day)
        return replace(self, flights=self.flights[-count:], mosaics=mosaics)

    def this_season(self) -> Work:
        """Without the flights before its last long gap. In a table's last few, such a gap is likelier a slip."""
        count = 1
        for later, earlier in pairwise(reversed(self.dates)):
            if later and earlier and (later - earlier).days > LONGEST_GAP_DAYS:
                break
            count += 1
        return self.latest(min(max(count, MAX_FLIGHTS if self.flights else 1), SEASON_FLIGHTS))

    def failed(self, problem: str) -> Outcome:
        """The outcome of not being mapped."""
        return Outcome(self.name, self.outline, problem)


@dataclass(frozen=True)
class Standing:
    """What a summary says of a run besides the figures in its record."""

    weighted_ha: float
    change: float | None
    marks: int
    treated: datetime.date | None


@dataclass(frozen=True)
class Outcome:
    """A field's run, or why it has none."""

    name: str
    outline: shapely.Geometry | None  # in WGS84
    problem: str = ""
    folder: str = ""  # from the batch's own
    run: Run | None = None
    standing: Standing | None = None
    left_out: tuple[datetime.date, ...] = ()  # the days of the flights that were not used
    is_new: bool = False
