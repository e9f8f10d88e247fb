"""The jobs that the dock and the command line ask the engine to do."""

import datetime
import re
from dataclasses import dataclass
from pathlib import Path

from nds_plugin.agronomy.displays import DISPLAYS, ISO_MAPS, ISO_VERSIONS
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.zoning import ZoneSettings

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
    """Adds a zones file to the run folder `out`, following the run's marks."""

    out: Path
    zoning: ZoneSettings = ZoneSettings()
    rates: Rates = Rates()

    def __post_init__(self) -> None:
        if len(self.rates.stress) not in (0, self.zoning.classes):
            raise NdsError(f"Give one rate for each class: {self.zoning.classes}, not {len(self.rates.stress)}.")


@dataclass(frozen=True)
class Names:
    grower: str = ""
    farm: str = ""
    field: str = ""


@dataclass(frozen=True)
class ExportJob:
    """Writes sprayer files; with no `format`, only checks the zones and adds them up."""

    zones: Path
    out: Path
    format: str | None = "shapefile"
    rates: Rates = Rates()  # for the zones that have no rate of their own
    names: Names = Names()
    run: Path | None = None  # whose marks and notices apply; by default, the folder that the zones are in
    iso_map: str = ISO_MAPS[0]
    iso_version: str = ISO_VERSIONS[0]
    zipped: bool = False
    high_dose_confirmed: bool = False

    def __post_init__(self) -> None:
        if self.format is not None:
            object.__setattr__(self, "format", options.choice("The format", self.format, DISPLAYS))
        object.__setattr__(self, "iso_map", options.choice("The ISOXML map", self.iso_map, ISO_MAPS))
        object.__setattr__(self, "iso_version", options.choice("The ISOXML version", self.iso_version, ISO_VERSIONS))


@dataclass(frozen=True)
class ScoutJob:
    """Writes points to walk to, for a phone."""

    run: Path
    out: Path
    patches: Path | None = None  # by default, the run's first


@dataclass(frozen=True)
class ChangeJob:
    """Adds to the forecast run `out` a file of what it flags and the run `detection` does not."""

    out: Path
    detection: Path
    threshold: float = options.THRESHOLD.default


@dataclass(frozen=True)
class TeachJob:
    """Writes the model `file` into the folder `out`."""

    run: Path
    out: Path
    file: str
    labels: Path | None = None  # by default, the run's marks
    model: Path | None = None
    flights: tuple[Flight, ...] = ()  # where they are now, if they have moved since the run

    def __post_init__(self) -> None:
        if not self.name.strip(". ") or re.search(r'[<>:"/\\|?*]', self.file):
            raise NdsError('A model needs a name that is fit for a file, without any of < > : " / \\ | ? *.')

    @property
    def name(self) -> str:
        return self.file.removesuffix(".safetensors")


@dataclass(frozen=True)
class SampleJob:
    """Writes the flights and boundary of a simulated field to try things on."""

    out: Path


@dataclass(frozen=True)
class DoctorJob:
    """Checks the engine, by running the model."""

    out: Path


@dataclass(frozen=True)
class BatchSettings:
    out: Path
    ahead: int = 0
    model: Path | None = None
    device: str = "auto"
    zoning: ZoneSettings = ZoneSettings()

    def __post_init__(self) -> None:
        if self.ahead:
            options.AHEAD.check(self.ahead)
        object.__setattr__(self, "device", options.choice("The device", self.device, options.DEVICES))


Job = InspectJob | MapJob | ZonesJob | ExportJob | ScoutJob | ChangeJob | TeachJob | SampleJob | DoctorJob
