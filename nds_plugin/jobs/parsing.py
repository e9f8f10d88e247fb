"""How a flight is written on the command line and in a batch's table."""

import os
import re
from datetime import date
from pathlib import Path

from nds_plugin.jobs.dates import date_in_text
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import Flight


def parse_flight(
    text: str, day: date | None, bands: str | None, crs: str | None = None, folder: Path = Path()
) -> Flight:
    """Reads FILE, FILE@R,G,B or RED+GREEN+BLUE. A file that exists under the whole text is taken as it is."""
    if not os.path.exists(folder / text):  # noqa: PTH110 - Path.exists raises on a name that is too long
        if own := re.fullmatch(r"(.+)@([\d,]+)", text):
            text, bands = own.groups()
        if len(files := re.split(r"(?:(?<=\.\w{3})|(?<=\.\w{4}))\+", text)) > 1:
            return Flight(tuple(folder / file for file in files), day, parse_bands(bands), crs)
    return Flight((folder / text,), day, parse_bands(bands), crs)


def parse_bands(bands: str | None) -> tuple[int, ...] | None:
    """Reads the numbers of the red, green and blue bands, written like 3,2,1."""
    if bands and not re.fullmatch(r"\d+, ?\d+, ?\d+", bands):
        raise NdsError(f"'{bands}' is not three band numbers: give those of red, green and blue, like 3,2,1.")
    return tuple(map(int, bands.split(","))) if bands else None


def parse_date(text: str) -> date:
    """Reads a date in any form that has only one meaning."""
    if day := date_in_text(text):
        return day
    raise NdsError(f"'{text}' is not a date: write it like 2026-07-14.")
