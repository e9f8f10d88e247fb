"""Dating flights and putting them in order."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import combinations, pairwise

from nds_plugin.engine.imagery.source import opened
from nds_plugin.jobs.dates import date_in_path, date_in_text
from nds_plugin.jobs.errors import AmbiguousDateError, NdsError
from nds_plugin.jobs.requests import Flight

USUAL_GAP_DAYS = 12
LONGEST_GAP_DAYS = 90
# TIFFTAG_DATETIME is left out: it says when the mosaic was processed.
_DATE_TAGS = ("acquisition", "datetimeoriginal", "sensing", "capture", "flightdate", "productstarttime", "acquired")


def find_date(flight: Flight, among: Sequence[Flight]) -> date | None:
    if flight.date:
        return flight.date
    with opened(flight.files[0], flight.name) as dataset:
        tags = dataset.tags() | dataset.tags(ns="IMAGERY") | dataset.tags(ns="EXIF")
    stamps = [value for key, value in tags.items() if any(tag in key.lower().replace("_", "") for tag in _DATE_TAGS)]
    try:
        return date_in_text(" | ".join(stamps)) or date_in_path(flight.files[0], [other.files[0] for other in among])
    except AmbiguousDateError as error:
        raise NdsError(f"{flight.name}: {error}") from None


def oldest_first(flights: Sequence[Flight]) -> list[Flight]:
    """Sorted by date; as given if none has one."""
    for first, second in combinations(flights, 2):
        if first.files[0].resolve() == second.files[0].resolve() and first.bands == second.bands:
            raise NdsError(f"{first.name} is chosen twice: choose a different flight for each date.")
    for flight in flights:
        _require_one_day(flight)
    dated = [replace(flight, date=find_date(flight, flights)) for flight in flights]
    undated = [flight for flight in dated if not flight.date]
    if len(undated) == len(dated):
        return dated
    if undated:
        raise NdsError(f"{undated[0].name} has no date, unlike the other flights: enter the date of each flight.")
    dated.sort(key=lambda flight: flight.date or date.min)
    for (first, second), (start, end) in zip(pairwise(dated), pairwise(days_flown(dated)), strict=True):
        both = f"{first.name} ({first.date}) and {second.name} ({second.date})"
        if start == end:
            raise NdsError(f"{both} have the same date: correct it, or leave one out.")
        if end - start > LONGEST_GAP_DAYS:
            raise NdsError(f"{both} are from different seasons: correct the dates, or use flights of one crop.")
    return dated


def _require_one_day(flight: Flight) -> None:
    with suppress(AmbiguousDateError):  # reported in its own right, unless the user has given the date
        if len({date_in_text(file.stem) for file in flight.files} - {None}) > 1:
            raise NdsError(f"The band files of {flight.name} are named with different dates: use those of one flight.")


def days_flown(flights: Sequence[Flight]) -> list[int]:
    """For flights in order, counted from the latest."""
    latest = flights[-1].date
    return [
        (flight.date - latest).days if flight.date and latest else (number + 1 - len(flights)) * USUAL_GAP_DAYS
        for number, flight in enumerate(flights)
    ]
