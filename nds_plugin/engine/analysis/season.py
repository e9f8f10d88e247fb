"""The flights of a season that a field's other runs have measured."""

import datetime
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nds_plugin.agronomy.seasons import SEASON_DAYS
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.measurement import Reading
from nds_plugin.jobs.requests import Flight
from nds_plugin.records.field import Field
from nds_plugin.records.run import SUFFICIENCY_FILE, read_run


@dataclass(frozen=True)
class EarlierBand:
    """A band of another run's sufficiency."""

    reading: Reading
    path: Path
    number: int


def earlier_bands(field: Field | None, flights: Sequence[Flight]) -> list[EarlierBand]:
    """One for each date of the season before the last of `flights` that is not among them, from the newest run."""
    dates = [flight.date for flight in flights if flight.date]
    if field is None or len(dates) < len(flights):
        return []
    found: dict[datetime.date, EarlierBand] = {}
    for folder in field.runs:
        for number, reading in enumerate(_readings(folder, field), 1):
            if reading.date and reading.date not in dates and 0 < (max(dates) - reading.date).days <= SEASON_DAYS:
                found[reading.date] = EarlierBand(reading, folder / SUFFICIENCY_FILE, number)
    return list(found.values())


def _readings(folder: Path, field: Field) -> tuple[Reading, ...]:
    with suppress(NdsError):  # a damaged run must not stop a new one
        run = read_run(folder)
        is_own = run.field and run.field.id == field.record.id
        if is_own and run.sufficiency and (folder / SUFFICIENCY_FILE).exists():
            return run.sufficiency.readings
    return ()
