"""The table of a season's flights, as a spreadsheet saves it."""

import csv
import io
import re
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from nds_plugin.engine.batch.identity import plain_name
from nds_plugin.engine.batch.work import Work
from nds_plugin.jobs.dates import date_in_text
from nds_plugin.jobs.errors import AmbiguousDateError, NdsError
from nds_plugin.jobs.parsing import parse_flight

COLUMNS = ("field", "flight", "date", "boundary")
MOST_BYTES = 50_000_000
_ORDERS = ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %y", "%b %d %y")
_FILE_ENDING = re.compile(r"\.(tiff?|jpe?g|jp2|png|vrt|img|zip|safe)\b", re.IGNORECASE)
type Rows = dict[int, dict[str, str]]  # by line


def read_table(path: Path, bands: str | None) -> list[Work]:
    """Work for each field of the table. A fault in one field's rows is that field's problem.

    Paths are taken from the table's own folder.
    """
    rows = _rows(path)
    dates = _dates(rows, path.name)
    fields = defaultdict[str, Rows](dict)
    for line, row in rows.items():
        if not row["field"]:
            raise NdsError(f"Line {line} of {path.name} names no field: write its name on every row.")
        # Split over two spellings, a field would quietly be mapped from too few flights.
        fields[plain_name(row["field"])][line] = row
    return [_work(own, dates, path.absolute().parent, bands) for own in fields.values()]


def _work(rows: Rows, dates: dict[str, date], folder: Path, bands: str | None) -> Work:
    name = next(iter(rows.values()))["field"]
    flights = []
    try:
        for line, row in rows.items():
            if row["extra"]:
                raise NdsError(f"Line {line} has more cells than there are columns: put quotes round any with commas.")
            if not row["flight"]:
                raise NdsError(f"Line {line} names no flight: give its file, or remove the line.")
            if row["date"] and row["date"] not in dates:
                raise NdsError(f"'{row['date']}' on line {line} is not a date: write it like 2026-07-14.")
            flights.append(parse_flight(row["flight"], dates.get(row["date"]), bands, folder=folder))
        boundaries = {folder / row["boundary"] for row in rows.values() if row["boundary"]}
        if len(boundaries) > 1:
            raise NdsError("Its rows name different boundaries: give one.")
    except NdsError as error:
        return Work(name, problem=str(error))
    return Work(name, tuple(flights), next(iter(boundaries), None))


def _rows(path: Path) -> Rows:
    """From below the heading, wherever that is and whatever parts its cells."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise NdsError(f"{path.name} is over {MOST_BYTES // 10**6} MB: split it into several tables.")
        text = path.read_text(encoding="utf-8-sig")
        for delimiter in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            lines = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
            for _, heading in lines:
                if {"field", "flight"} <= set(map(str.casefold, heading)):
                    return _named_rows(heading, dict(lines), delimiter, path.name)
    except OSError as error:
        raise NdsError(f"{path} cannot be read ({error.strerror}): check the path.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise NdsError(
            f"{path.name} is not UTF-8 text: save it as 'CSV UTF-8', or give a layer with its imagery (--mosaic)."
        ) from error
    raise NdsError(f"{path.name} has no heading row with 'field' and 'flight': name its columns {', '.join(COLUMNS)}.")


def _named_rows(heading: list[str], lines: dict[int, list[str]], delimiter: str, table: str) -> Rows:
    names = [cell.casefold() for cell in heading]
    _require_clear(names, table)
    for cell in (cell for cells in lines.values() for cell in cells):
        first, *others = cell.splitlines() or [""]
        if any(delimiter in other and _FILE_ENDING.search(other) for other in others):
            raise NdsError(f"The quote before '{first[:30]}' in {table} swallows the rows below it: close it.")
    rows = {line: _row(names, cells) for line, cells in lines.items() if any(cells) and cells != heading}
    if not rows:
        raise NdsError(f"{table} lists no flights: add a row for each.")
    return rows


def _require_clear(names: list[str], table: str) -> None:
    """A date or boundary under another name would be passed over, and the maps made without it."""
    for column in COLUMNS:
        if names.count(column) > 1:
            raise NdsError(f"{table} has two columns named '{column}': keep one.")
        if column not in names and (near := [name for name in names if column[:7] in name]):
            raise NdsError(f"{table} has a column '{near[0]}' but none named '{column}': rename or remove it.")


def _row(names: list[str], cells: list[str]) -> dict[str, str]:
    named = dict(zip(names, cells, strict=False))
    return {column: named.get(column, "") for column in COLUMNS} | {"extra": "".join(cells[len(names) :])}


def _dates(rows: Rows, table: str) -> dict[str, date]:
    """A cell such as 3/7/2026 is read in the one order that fits the whole column."""
    dates = {}
    readings = {row["date"]: _readings(row["date"]) for row in rows.values()}
    fitting = set(_ORDERS).intersection(*filter(None, readings.values()))
    for line, row in rows.items():
        text = row["date"]
        options = {readings[text][order] for order in fitting & readings[text].keys()} or {*readings[text].values()}
        with suppress(AmbiguousDateError):
            options = options or set(filter(None, [date_in_text(text)]))
        if len(options) > 1:
            first, second, *_ = sorted(options)
            raise NdsError(
                f"'{text}' on line {line} of {table} could be {first} or {second}: write dates like {second}."
            )
        if options:
            dates[text] = options.pop()
    return dates


def _readings(text: str) -> dict[str, date]:
    parts = " ".join(re.split(r"[-./ ,]+", text)[:3])
    readings = {}
    for order in _ORDERS:
        with suppress(ValueError):
            readings[order] = datetime.strptime(parts, order).date()
    return readings
