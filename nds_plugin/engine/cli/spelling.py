"""How flights, bands and dates are written on the command line."""

import re
from datetime import date
from pathlib import Path

from nds_plugin.jobs.dates import date_in_text
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight


def parse_flights(
    flights: list[str], dates: list[str] | None, bands: str | None, crs: str | None
) -> tuple[Flight, ...]:
    if dates and len(dates) != len(flights):
        raise NdsError(f"--dates has {len(dates)} dates for {len(flights)} flights: give one for each, in their order.")
    days = [_parse_date(text) for text in dates] if dates else [None] * len(flights)
    return tuple(_parse_flight(text, day, bands, crs) for text, day in zip(flights, days, strict=True))


def spread_dates(arguments: list[str]) -> list[str]:
    """Turns `--dates A B C` into one `--dates` each, since Typer's options take a fixed number of values."""
    spread: list[str] = []
    for argument in arguments:
        if spread[-2:-1] == ["--dates"] and re.fullmatch(r"\d[\d./-]+", argument):
            spread.append("--dates")
        spread.append(argument)
    return spread


def _parse_flight(text: str, day: date | None, bands: str | None, crs: str | None) -> Flight:
    """FILE, FILE@R,G,B or RED+GREEN+BLUE. A file that exists under the whole text is always taken as it is."""
    if not Path(text).exists():
        if own := re.fullmatch(r"(.+)@([\d,]+)", text):
            text, bands = own.groups()
        elif len(files := re.split(r"(?:(?<=\.\w{3})|(?<=\.\w{4}))\+", text)) > 1:
            return Flight(tuple(map(Path, files)), day, crs=crs)
    if bands and not re.fullmatch(r"\d+, ?\d+, ?\d+", bands):
        raise NdsError(f"'{bands}' is not three band numbers: give those of red, green and blue, like 3,2,1.")
    return Flight((Path(text),), day, tuple(map(int, bands.split(","))) if bands else None, crs)


def _parse_date(text: str) -> date:
    if day := date_in_text(text):
        return day
    raise NdsError(f"'{text}' is not a date: write it like 2026-07-14.")
