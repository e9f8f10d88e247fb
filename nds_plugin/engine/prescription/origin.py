"""Finding the run and the field that zones came from, wherever the zones are now."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from nds_plugin.engine.geo.geopackage import read_metadata
from nds_plugin.engine.geo.vectors import Features
from nds_plugin.records.field import Field, FieldLostError, field_of
from nds_plugin.records.run import RunFolder, is_run
from nds_plugin.records.zones import (
    METADATA_KEY,
    ORIGINAL_COLUMN,
    ZonesRecord,
    parse_zones_record,
    record_of_first_zones,
)

_OUR_COLUMNS = {"class", "area_ha", "rate", "n_percent", "kg_per_l"}


@dataclass(frozen=True)
class Origin:
    """Each part is None where it is not known. Another program's zones have none."""

    record: ZonesRecord | None = None
    run: RunFolder | None = None
    field: Field | None = None
    is_ours: bool = False

    @property
    def is_lost(self) -> bool:
        """Whether the zones have a field that cannot be found."""
        return self.is_ours and self.field is None


def find_origin(zones: Features, *copies: Path) -> Origin:
    """Of `zones`, which were read from the first of `copies`; any others are files that they were copied from."""
    named = {Path(str(text)) for text in set(zones.columns.get(ORIGINAL_COLUMN, ())) if text}
    places = [*copies, *named] if len(named) == 1 else list(copies)
    record = next(filter(None, map(_read_record, places)), None)
    if record:
        run = record.find_run(*places)
    elif named:  # the original has gone, so a run that they lie in may be any field's
        run = None
    else:
        home = next((place for place in places if is_run(place.parent)), None)
        run = RunFolder.open(home.parent) if home else None
        record = record_of_first_zones(run, home) if run and home else None
    is_ours = bool(record) or zones.columns.keys() >= _OUR_COLUMNS
    try:
        return Origin(record, run, field_of(run) if run else None, is_ours)
    except FieldLostError:
        return Origin(record, run, None, is_ours=True)


def zones_digest(zones: Features) -> str:
    """It changes with any edit to a zone's outline, class or rate, but not with their order or their file's format."""
    sizes = np.round(np.column_stack([shapely.area(zones.geometries), shapely.bounds(zones.geometries)]), 1)
    classes, rates = (zones.columns.get(name, [None] * len(sizes)) for name in ("class", "rate"))
    rows = sorted(map(str, zip(sizes.tolist(), map(str, classes), map(str, rates), strict=True)))
    return hashlib.sha256("".join(rows).encode()).hexdigest()[:16]


def _read_record(zones: Path) -> ZonesRecord | None:
    text = read_metadata(zones, METADATA_KEY)
    return parse_zones_record(text, zones) if text else None
