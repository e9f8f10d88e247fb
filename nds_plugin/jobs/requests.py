"""The jobs that the dock and the command line ask the engine to do."""

import datetime
from dataclasses import dataclass
from pathlib import Path

from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError

MAX_FLIGHTS = 3


@dataclass(frozen=True)
class Flight:
    """One mosaic, or three files that hold its red, green and blue. Anything left as None is read from the file."""

    files: tuple[Path, ...]
    date: datetime.date | None = None
    bands: tuple[int, ...] | None = None  # red, green and blue, counted from 1
    crs: str | None = None
    nodata: tuple[tuple[float, float], ...] = ()  # ranges of stored values, both ends included
    label: str = ""

    def __post_init__(self) -> None:
        if len(self.files) not in (1, 3):
            raise NdsError(f"A flight is one file, or three for red, green and blue, not {len(self.files)}.")
        if self.bands and (len(self.bands) != 3 or len(set(self.bands)) != 3):
            raise NdsError(f"{self.name} needs three different bands: give those of red, green and blue.")

    @property
    def name(self) -> str:
        return self.label or self.files[0].name


@dataclass(frozen=True)
class ZoneSettings:
    threshold: float = options.THRESHOLD.default
    boom_m: float = options.BOOM.default
    section_m: float = options.SECTION.default
    heading_deg: float | None = None
    min_area_ha: float = options.MIN_AREA.default
    whole_boom: bool = False

    def __post_init__(self) -> None:
        options.THRESHOLD.check(self.threshold)
        options.BOOM.check(self.boom_m)
        options.SECTION.check(self.section_m)
        options.HEADING.check(self.heading_deg)
        options.MIN_AREA.check(self.min_area_ha)
        if self.section_m > self.boom_m:
            raise NdsError(f"A {self.section_m:g} m section does not fit a {self.boom_m:g} m boom: check both widths.")


@dataclass(frozen=True)
class Rates:
    """Always the user's own figures: a probability is not a dose."""

    rate: float | None = None
    unit: str | None = None
    base_rate: float = options.BASE_RATE.default
    product: str = ""

    def __post_init__(self) -> None:
        options.RATE.check(self.rate)
        options.BASE_RATE.check(self.base_rate)
        if self.unit is not None:
            object.__setattr__(self, "unit", options.choice("The unit", self.unit, options.UNITS))
        elif self.rate is not None:
            raise NdsError(f"A rate needs its unit: choose one of {', '.join(options.UNITS)}.")
        if self.rate is None and self.base_rate:
            raise NdsError("A base rate needs a rate for stressed ground too: give both.")


@dataclass(frozen=True)
class InspectJob:
    """Checks flights without running the model, and writes their thumbnails."""

    flights: tuple[Flight, ...]
    out: Path
    boundary: Path | None = None
    model: Path | None = None


@dataclass(frozen=True)
class MapJob:
    """Detect (`ahead` 0) or Predict: writes a run folder."""

    flights: tuple[Flight, ...]
    out: Path
    ahead: int = 0
    boundary: Path | None = None
    model: Path | None = None
    device: str = "auto"
    zoning: ZoneSettings = ZoneSettings()

    def __post_init__(self) -> None:
        if not 1 <= len(self.flights) <= MAX_FLIGHTS:
            raise NdsError(f"{len(self.flights)} flights were given: choose the latest three, or at least one.")
        if self.ahead:
            options.AHEAD.check(self.ahead)
        object.__setattr__(self, "device", options.choice("The device", self.device, options.DEVICES))


@dataclass(frozen=True)
class ZonesJob:
    """Adds a zones file to the run folder `out`."""

    out: Path
    zoning: ZoneSettings = ZoneSettings()
    rates: Rates = Rates()


@dataclass(frozen=True)
class ExportJob:
    """Writes sprayer files. `rates` fills the zones that have no rate of their own."""

    zones: Path
    out: Path
    format: str = options.FORMATS[0]
    rates: Rates = Rates()
    name: str = "rx"

    def __post_init__(self) -> None:
        object.__setattr__(self, "format", options.choice("The format", self.format, options.FORMATS))


Job = InspectJob | MapJob | ZonesJob | ExportJob
