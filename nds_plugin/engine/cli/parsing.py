"""How flights and their dates are written on the command line."""

import re
from pathlib import Path

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.parsing import parse_date, parse_flight
from nds_plugin.jobs.requests import Flight
lazy from nds_plugin.engine.imagery.grouping import join_flights


def parse_flights(
    flights: list[str], dates: list[str] | None, bands: str | None, crs: str | None, folder: Path = Path()
) -> tuple[Flight, ...]:
    """The flights of a command, with its --dates, --bands and --crs. Their paths start from `folder`.

    Files that make one flight, such as its bands, are joined.
    """
    if dates and len(dates) != len(flights):
        raise NdsError(f"--dates has {len(dates)} dates for {len(flights)} flights: give one for each, in their order.")
    days = [parse_date(text) for text in dates] if dates else [None] * len(flights)
    given = [parse_flight(text, day, bands, crs, folder) for text, day in zip(flights, days, strict=True)]
    return tuple(join_flights(given))


def spread_dates(arguments: list[str]) -> list[str]:
    """Turns `--dates A B C` into one `--dates` each, since Typer's options take a fixed number of values."""
    spread: list[str] = []
    for argument in arguments:
        if spread[-2:-1] == ["--dates"] and re.fullmatch(r"\d[\d./-]+", argument):
            spread.append("--dates")
        spread.append(argument)
    return spread
