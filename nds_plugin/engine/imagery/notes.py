"""What the user should know about flights and a boundary that were accepted."""

import math
from collections.abc import Iterator

import shapely

from nds_plugin.engine.imagery.sequence import USUAL_GAP_DAYS
from nds_plugin.jobs.requests import MAX_FLIGHTS, Flight
from nds_plugin.jobs.results import Shift

NOTABLE_SHIFT_M = 1


def on_flights(flights: list[Flight], shifts: list[Shift], unmatched: list[Flight]) -> Iterator[str]:
    if len(flights) < MAX_FLIGHTS:
        yield "With fewer than three flights, shadows and seams are more easily taken for stress."
    if len(flights) > 1 and not flights[-1].date:
        yield f"No dates were found, so the flights are taken as oldest first, {USUAL_GAP_DAYS} days apart."
    moved = zip(flights, shifts, strict=True)
    if moves := [f"{flight.name} {by}" for flight, by in moved if math.hypot(by.east_m, by.north_m) >= NOTABLE_SHIFT_M]:
        yield f"Moved to match the latest flight: {'; '.join(moves)}."
    if unmatched:
        names = " and ".join(flight.name for flight in unmatched)
        yield f"{names} could not be matched to the latest flight: check by eye that they line up."


def on_boundary(offered: int, kept: list[shapely.Geometry]) -> Iterator[str]:
    """`offered` is how many parts the boundary had near the flight."""
    if not offered:
        yield "With no boundary, all that was flown counts as field: check for zones on roads, trees or yards."
    elif len(kept) > 1:
        yield f"The boundary has {len(kept)} parts here, and the zones cover them all."
    if offered > len(kept):
        yield f"Parts of the boundary left out, as under half of each was flown: {offered - len(kept)}."
