"""A machine's log that was saved as a table, with a longitude and a latitude in each row."""

import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import numpy as np
import shapely
from pyproj import CRS

from nds_plugin.engine.geo.archives import is_container
from nds_plugin.engine.geo.arrays import Floats
from nds_plugin.engine.geo.features import Features
from nds_plugin.engine.geo.tables import SUFFIXES, Rows, is_table, tables_in
from nds_plugin.engine.geo.vector_files import packed_files, read_log
from nds_plugin.jobs.errors import NdsError

MOST_TITLE_ROWS = 100
COARSE_DECIMALS = 4  # 11 m, which is wider than many a planter
_AXIS = r"(gps |gnss |wgs ?84 |decimal |point )?({})( ?(dd|deg(rees?)?|decimal|wgs ?84|coord(inate)?))*"
# Longitude and latitude, the surest names first.
_HEADINGS = (
    (_AXIS.format("lon|lng|long|longitude?|längengrad"), _AXIS.format("lat|latitude?|breitengrad")),
    (_AXIS.format("x"), _AXIS.format("y")),
)
_DEGREES = re.compile(r"(?P<before>[NSEW]?) ?(?P<number>[+-]?\d+(?:[.,]\d*)?(?:E[+-]?\d+)?) ?°? ?(?P<after>[NSEW]?)")


def read_any_log(path: Path, wanted: Callable[[str], bool]) -> list[Features]:
    """As `read_log`, for tables too, and for a zip or folder of them. The columns of a table are text."""
    if is_container(path) and not packed_files(path):
        files = packed_files(path, SUFFIXES)
    else:
        files = [path] if path.is_file() and is_table(path) else []
    logs = [log for file in files for rows in tables_in(file) if (log := _read_points(rows, wanted, file.name))]
    if logs:
        return logs
    try:
        return read_log(path, wanted)  # which knows a table that has its shapes as WKT
    except NdsError:
        if not files:
            raise
        raise NdsError(f"{path.name} has no heading row with 'longitude' and 'latitude': name those columns.") from None


def _read_points(rows: Rows, wanted: Callable[[str], bool], source: str) -> Features | None:
    """None if no row near the top names the two axes."""
    for line, heading in enumerate(islice(rows, MOST_TITLE_ROWS), 1):
        names = list(map(_plain_heading, heading))
        if axes := _axes(names):
            places = [*axes, *(place for place, name in enumerate(names) if wanted(name))]
            return _points(_columns(rows, names, places, line + 1, source), line + 1, source)
    return None


def _plain_heading(cell: str) -> str:
    """'Longitude (deg)' is 'longitude'."""
    return " ".join(re.sub(r"\(.*\)|\[.*\]|[\W_]", " ", normalize("NFKC", cell).lower()).split())


def _axes(names: list[str]) -> list[int]:
    for patterns in _HEADINGS:
        found = [[place for place, name in enumerate(names) if re.fullmatch(axis, name)] for axis in patterns]
        if all(found):
            return [places[0] for places in found]
    return []


def _columns(rows: Rows, names: list[str], places: list[int], first_line: int, source: str) -> dict[str, list[str]]:
    """Only those in `places` are kept, since a log can have a million rows of fifty columns."""
    width = len(names)
    columns: list[list[str]] = [[] for _ in places]
    for line, cells in enumerate(rows, first_line):
        if any(map(str.strip, cells[width:])):
            raise NdsError(f"Row {line} of {source} has more cells than headings: save it again as CSV or XLSX.")
        cells += [""] * (width - len(cells))
        for column, place in zip(columns, places, strict=True):
            column.append(cells[place])
    # Two columns of one name both count, so that a difference between them is noticed.
    labels = [f"{names[place]} {place + 1}" if names.count(names[place]) > 1 else names[place] for place in places]
    return dict(zip(labels, columns, strict=True))


def _points(columns: dict[str, list[str]], first_line: int, source: str) -> Features:
    """Rows with no position are left out, such as those of units, totals or a second heading."""
    east, north, *others = columns
    degrees = np.column_stack([_degrees(columns[axis], axis, first_line, source) for axis in (east, north)])
    has_place = np.isfinite(degrees).all(axis=1)
    degrees = degrees[has_place]
    if not len(degrees):
        raise NdsError(f"{source} has no row with a position: export the whole field's log.")
    if (np.median(np.abs(degrees), axis=0) > (180, 90)).any():
        raise NdsError(
            f"'{east}' and '{north}' in {source} are not a longitude and a latitude in degrees: check that they are"
            " not swapped, or add the table to QGIS as points in their own CRS, and save those as a GeoPackage."
        )
    if np.allclose(degrees, degrees.round(COARSE_DECIMALS), rtol=0, atol=1e-9):
        raise NdsError(f"The positions in {source} are rounded too far to tell passes apart: save them to 6 decimals.")
    cells = {name: np.array(columns[name], object)[has_place] for name in others}
    return Features(shapely.points(degrees), CRS(4326), cells)


def _degrees(cells: list[str], name: str, first_line: int, source: str) -> Floats:
    """Degrees have no thousands, so a comma in them is always a decimal mark."""
    values = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        text = normalize("NFKC", cell).strip(" '").upper().replace("\u2212", "-")
        if match := _DEGREES.fullmatch(text):
            value = float(match["number"].replace(",", "."))
            values[row] = -abs(value) if match["before"] + match["after"] in ("W", "S") else value
        elif re.match(r"[NSEW(+-]? ?\d", text):
            raise NdsError(
                f"Row {first_line + row} of {source} has the {name} '{cell[:30]}': write it like -93.604512."
            )
    return values
