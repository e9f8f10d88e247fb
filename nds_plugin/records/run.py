"""A run folder: the names of its files, and its record."""

import datetime
import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from nds_plugin.agronomy.seasons import Visit
from nds_plugin.jobs.results import RUN_VERSION, Run
from nds_plugin.records.files import Stored, read_record, write_record
from nds_plugin.records.staging import free_stem

RUN_FILE = "run.json"
PROBABILITY_FILE = "probability.tif"
SUFFICIENCY_FILE = "sufficiency.tif"
PALE_FILE = "pale.gpkg"
UNSURE_FILE = "unsure.gpkg"
STRESS_FILE = "stress.gpkg"
FIELD_FILE = "field.gpkg"
MARKS_FILE = "marks.gpkg"
ZONES_FILE = "zones.gpkg"
PREVIEW_FILE = "preview.png"
PATCHES_FOLDER = "patches"


@dataclass(frozen=True)
class RunFolder:
    """A folder that Detect or Predict made. One with a probability map and no record can be zoned too."""

    path: Path
    id: str  # which stays the same when the folder is moved or copied
    visit: Visit
    record: Run | None = None

    @classmethod
    def open(cls, path: Path) -> "RunFolder":
        """Reads the record, if there is one."""
        if not (path / RUN_FILE).exists():
            return cls(path, "", Visit(None, datetime.date.today()))
        record = read_run(path)
        return cls(path, record.id, Visit(record.flights[-1].date, record.made_on), record)

    @property
    def latest_zones(self) -> Path:
        """The zones that were drawn last."""
        numbered = (re.fullmatch(r"zones_(\d+)\.gpkg", path.name) for path in self.path.glob("zones_*"))
        last = max(filter(None, numbered), key=lambda match: int(match[1]), default=None)
        return self.path / (last[0] if last else ZONES_FILE)

    def next_zones_name(self) -> str:
        """Zones go into a new file each time: it spares hand edits, and Windows cannot replace one that is open."""
        last = self.latest_zones
        if last.name == ZONES_FILE:
            return f"{free_stem('zones', self.path, self.path / PATCHES_FOLDER)}.gpkg"
        return f"zones_{int(last.stem.removeprefix('zones_')) + 1}.gpkg"


def is_run(folder: Path) -> bool:
    """Whether it holds any of the files that bear on zones."""
    return any(os.access(folder / name, os.F_OK) for name in (RUN_FILE, PROBABILITY_FILE, MARKS_FILE))


def own_patches(zones: Path) -> Path:
    """Where zones keep their patches, if they were drawn at another threshold than their run's."""
    return zones.parent / PATCHES_FOLDER / zones.name


def patches_of(zones: Path) -> Path:
    """The patches at the threshold of these zones."""
    return own_patches(zones) if own_patches(zones).exists() else zones.with_name(STRESS_FILE)


def own_unsure(zones: Path) -> Path:
    """Likewise, where they keep their unsure ground."""
    return own_patches(zones).with_name(f"{zones.stem}_{UNSURE_FILE}")


def unsure_of(zones: Path) -> Path:
    """The unsure ground at the threshold of these zones. A run that measured no sufficiency has no such file."""
    return own_unsure(zones) if own_unsure(zones).exists() else zones.with_name(UNSURE_FILE)


def read_run(folder: Path) -> Run:
    """The record of a run of this or any earlier release."""
    return read_record(folder / RUN_FILE, Run, RUN_VERSION, lambda stored: _migrated(stored, folder / RUN_FILE))


def write_run(record: Run, folder: Path) -> None:
    """Writes or replaces the record."""
    write_record(record, folder / RUN_FILE)


def migrated_zoning(zoning: Stored) -> Stored:
    """From version 1, in which zones were by section without the user having chosen so."""
    settings = zoning["settings"]
    heading = None if settings["ab_line"] else settings["heading_deg"]  # which the line overrode
    return zoning | {"settings": settings | {"whole_boom": settings["whole_boom"] or None, "heading_deg": heading}}


def _migrated(stored: Stored, path: Path) -> Stored:
    stored = {"has_whole_points": True} | stored
    if stored["format_version"] == RUN_VERSION:
        return stored
    return stored | {
        "id": hashlib.sha256(json.dumps(stored).encode()).hexdigest()[:32],
        "field": None,
        "made_on": str(datetime.date.fromtimestamp(path.stat().st_mtime)),
        "zoning": migrated_zoning(stored["zoning"]),
        "notices": [{"kind": "TEXT", "template": "{text}", "values": {"text": text}} for text in stored["notices"]],
        "format_version": RUN_VERSION,
    }
