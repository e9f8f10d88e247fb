"""What zones record, inside their own file, about what they were drawn from."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PureWindowsPath

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.records.files import parse_record
from nds_plugin.records.run import RunFolder, is_run

ZONES_VERSION = 1
METADATA_KEY = "NDS_ZONES"
ORIGINAL_COLUMN = "original"  # the file's own path, which survives Save As in any format, as metadata does not


@dataclass(frozen=True, kw_only=True)
class ZonesRecord:
    """It is kept as JSON in the layer's metadata."""

    run_id: str
    path: str  # where the zones were written, in their run
    settings: ZoneSettings
    marks: tuple[str, ...] = ()  # a digest of each that they follow
    as_drawn: str = ""  # a digest of the zones before any hand edit
    format_version: int = ZONES_VERSION

    def find_run(self, *zones: Path) -> RunFolder | None:
        """Their run: the nearest to one of these copies of the zones, or else the one that they were written in."""
        for folder in chain(*map(self._places_near, zones), [Path(self.path).parent]):
            if is_run(folder) and (run := RunFolder.open(folder)).id == self.run_id:
                return run
        return None

    def _places_near(self, zones: Path) -> Iterator[Path]:
        """Where the run would be if a folder that holds both it and `zones` had been moved or copied."""
        _, *names, _ = PureWindowsPath(self.path).parts  # which takes either kind of slash
        yield zones.parent
        for above in zones.absolute().parents:
            yield from (above.joinpath(*names[start:]) for start in reversed(range(len(names))))


def parse_zones_record(text: str, zones: Path) -> ZonesRecord:
    """From the metadata of the file `zones`."""
    try:
        return parse_record(text, ZonesRecord, ZONES_VERSION, dict, zones.name)
    except (LookupError, TypeError, ValueError) as error:
        raise NdsError(f"The record in {zones.name} is damaged: draw the zones again.") from error


def record_of_first_zones(run: RunFolder, zones: Path) -> ZonesRecord | None:
    """Zones from release 0.2.1 hold no record, but their run gives the settings of its first."""
    if run.record is None or zones.name != run.record.zoning.file:
        return None
    return ZonesRecord(run_id=run.id, path=str(zones), settings=run.record.zoning.settings)
