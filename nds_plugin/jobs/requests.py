"""The jobs that the dock, Processing and the command line ask the engine to do."""

import datetime
import re
from dataclasses import dataclass, replace
from pathlib import Path

from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.farm import RankJob
from nds_plugin.jobs.flight import Flight
from nds_plugin.jobs.option import check_options
from nds_plugin.jobs.photos import PhotoJob
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.report import ReportJob
from nds_plugin.jobs.scouting import MarkJob, Note, ScoutJob
from nds_plugin.jobs.zoning import ZoneSettings

__all__ = [
    "ChangeJob",
    "DatesJob",
    "DoctorJob",
    "ExportJob",
    "Flight",
    "InspectJob",
    "Job",
    "MapJob",
    "MarkJob",
    "Names",
    "Note",
    "PhotoJob",
    "RankJob",
    "ReportJob",
    "SampleJob",
    "ScoutJob",
    "TeachJob",
    "ZonesJob",
]

MAX_FLIGHTS = 3  # that the model looks at
SEASON_FLIGHTS = 30  # that a run measures


@dataclass(frozen=True)
class Names:
    """Whose field it is, as displays list it."""

    grower: str = options.GROWER.setting()
    farm: str = options.FARM.setting()
    field: str = options.FIELD_NAME.setting()

    def filled_from(self, known: "Names") -> "Names":
        """These names, with those that are blank taken from `known`."""
        return replace(known, **{part: name for part, name in vars(self).items() if name})


@dataclass(frozen=True)
class DatesJob:
    """Finds the date of each of any number of flights, without reading their pixels."""

    flights: tuple[Flight, ...]
    out: Path


@dataclass(frozen=True)
class InspectJob:
    """Checks flights without running the model, and writes their thumbnails."""

    flights: tuple[Flight, ...]
    out: Path
    boundary: Path | None = None
    model: Path | None = None
    field: Path | None = None  # whose boundary and varieties count if none are given
    reference: Path | None = None
    planting: Path | None = None
    forget: tuple[str, ...] = ()


@dataclass(frozen=True)
class MapJob:
    """Detect (`ahead` 0) or Predict: writes the run folder `out`."""

    flights: tuple[Flight, ...]
    out: Path
    ahead: int = 0
    boundary: Path | None = None  # by default, the field's
    model: Path | None = options.MODEL.setting()
    device: str = options.DEVICE.setting()
    zoning: ZoneSettings = ZoneSettings()
    field: Path | None = options.FIELD_FOLDER.setting()  # without it, the run is its own field
    reference: Path | None = options.REFERENCE.setting()  # by default, the field's
    planting: Path | None = options.PLANTING.setting()  # likewise
    forget: tuple[str, ...] = options.FORGET.setting()
    spray_on: datetime.date | None = None  # in place of `ahead`, which becomes the nearest that the model has
    field_name: str = ""  # for a new field; by default, its folder's
    earlier_runs: tuple[Path, ...] = ()  # made without a field: those on the same ground join this one

    def __post_init__(self) -> None:
        check_options(self)
        if not 1 <= len(self.flights) <= SEASON_FLIGHTS:
            raise NdsError(f"{len(self.flights)} flights were given: choose from 1 to {SEASON_FLIGHTS}.")
        if self.ahead:
            options.AHEAD.checked(self.ahead)


@dataclass(frozen=True)
class ZonesJob:
    """Adds a zones file to the run folder `out`, following all that its field remembers."""

    out: Path
    zoning: ZoneSettings = ZoneSettings()
    rates: Rates = Rates()
    forget: tuple[str, ...] = options.FORGET.setting()

    def __post_init__(self) -> None:
        check_options(self)
        self.rates.require_complete()
        given = len(self.rates.stress)
        if given > 1 and self.zoning.classes not in (None, given):
            raise NdsError(f"Give the highest rate alone, or one for each class: {self.zoning.classes}, not {given}.")


@dataclass(frozen=True)
class ExportJob:
    """Writes sprayer files, and logs them in the field. With no `format`, it only reviews the zones."""

    zones: Path
    out: Path
    format: str | None = options.FORMAT.setting()
    rates: Rates = Rates()  # for the zones that have no rate of their own
    names: Names = Names()  # by default, the field's
    original: Path | None = None  # the file that `zones` is an edited copy of
    iso_map: str = options.ISO_MAP.setting()
    iso_version: str = options.ISO_VERSION.setting()
    zipped: bool = options.ZIP.setting()
    high_dose_confirmed: bool = options.HIGH_DOSE.setting()
    confirmed: bool = options.YES.setting()
    rate_column: str = options.RATE_COLUMN.setting()
    is_unit_carried_over: bool = False  # from earlier work, and so perhaps not what the zones' own rates are in

    def __post_init__(self) -> None:
        check_options(self)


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
    labels: Path | None = None  # by default, the field's marks
    model: Path | None = None
    flights: tuple[Flight, ...] = ()  # where they are now, if they have moved since the run

    def __post_init__(self) -> None:
        if not self.name.strip(". ") or re.search(r'[<>:"/\\|?*]', self.file):
            raise NdsError('A model needs a name that is fit for a file, without any of < > : " / \\ | ? *.')

    @property
    def name(self) -> str:
        """Of the new model."""
        return self.file.removesuffix(".safetensors")


@dataclass(frozen=True)
class SampleJob:
    """Writes the flights and boundary of a simulated field to try things on."""

    out: Path


@dataclass(frozen=True)
class DoctorJob:
    """Checks the engine, by running the model."""

    out: Path


Job = (
    DatesJob
    | InspectJob
    | MapJob
    | RankJob
    | ZonesJob
    | MarkJob
    | ExportJob
    | ScoutJob
    | ReportJob
    | PhotoJob
    | ChangeJob
    | TeachJob
    | SampleJob
    | DoctorJob
)
