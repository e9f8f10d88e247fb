"""Flight dates as people write them in the names of files and folders."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from nds_plugin.jobs.errors import AmbiguousDateError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?P<name>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_GAP = r"[-_. ,/:]"
_ORDINAL = "(?:st|nd|rd|th)?"
_FORMS = [
    re.compile(rf"(?<!\d){form}(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_YEAR}{_GAP}(?P<month>\d\d?){_GAP}(?P<day>\d\d?)",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{4}}|\d{{6}})?",
        rf"(?P<day>\d\d?){_ORDINAL}{_GAP}*{_MONTH}{_GAP}*{_YEAR}",
        rf"(?<![a-z]){_MONTH}{_GAP}*(?P<day>\d\d?){_ORDINAL}{_GAP}+{_YEAR}",
        rf"{_YEAR}{_GAP}*{_MONTH}{_GAP}*(?P<day>\d\d?)",
        rf"(?P<first>\d\d?){_GAP}(?P<second>\d\d?){_GAP}{_YEAR}",
        rf"(?P<first>\d\d)(?P<second>\d\d){_YEAR}",
        r"(?P<first>\d\d?)(?P<gap>[-./])(?P<second>\d\d?)(?P=gap)(?P<short>[12]\d)",
    )
]
FOLDER_DEPTH = 4  # Pix4D and Sentinel-2 both keep a mosaic three folders below the dated one


def date_in_text(text: str) -> date | None:
    """The earliest date in `text`, since any later one is when it was processed."""
    found = []
    for form in _FORMS:
        for match in form.finditer(text):
            readings = sorted(set(_readings(match.groupdict())))
            if len(readings) > 1:
                raise AmbiguousDateError(
                    f"'{match[0]}' could be {readings[0]} or {readings[1]}: enter the date of each flight."
                )
            found += readings
            if readings:  # so that its digits are not read again as part of another form
                text = text.replace(match[0], "#")
    return min(found, default=None)


def date_in_path(path: Path, flights: Sequence[Path]) -> date | None:
    """The date in a file's name, or in that of a folder which holds none of the other `flights`."""
    path = path.absolute()
    shared = {folder for other in flights if other.absolute() != path for folder in other.absolute().parents}
    folders = [folder.name for folder in path.parents[:FOLDER_DEPTH] if folder not in shared]
    named = date_in_text(path.name if path.is_dir() else path.stem)
    if named is None:
        return next(filter(None, map(date_in_text, folders)), None)
    filed = None
    with suppress(AmbiguousDateError):
        filed = date_in_text(folders[0]) if shared and folders else None
    if filed and filed < named:  # the name may say when it was exported
        raise AmbiguousDateError(f"its name says {named} and its folder {filed}: enter the date of each flight.")
    return named


def _readings(parts: dict[str, str]) -> Iterator[date]:
    for year, month, day in _orders(parts):
        with suppress(ValueError):
            yield date(year, month, day)


def _orders(parts: dict[str, str]) -> list[tuple[int, int, int]]:
    if "day" in parts:
        month = int(parts["month"]) if "month" in parts else _MONTHS.index(parts["name"].lower()) + 1
        return [(int(parts["year"]), month, int(parts["day"]))]
    first = int(parts["first"])
    second = int(parts["second"])
    if "year" in parts:
        return [(int(parts["year"]), first, second), (int(parts["year"]), second, first)]
    short = int(parts["short"])
    year_first = [(2000 + first, second, short)] if first >= 10 else []
    return [(2000 + short, first, second), (2000 + short, second, first), *year_first]
