"""What the user should know about flights and a boundary that were accepted."""

import math
from collections.abc import Iterator

import shapely

from nds_plugin.engine.imagery.sequence import USUAL_GAP_DAYS
from nds_plugin.jobs.notices import Notice, NoticeKind
from nds_plugin.jobs.requests import MAX_FLIGHTS, Flight
from nds_plugin.jobs.results import Shift

NOTABLE_SHIFT_M = 1


class ImageryNotice(NoticeKind):
    """About the flights and the boundary."""

    FEW_FLIGHTS = "With fewer than three flights, shadows and seams are more easily taken for stress."
    UNDATED = "No dates were found, so the flights are taken as oldest first, {days} days apart."
    MOVED = "Moved {flight} by {distance:length} to match the latest flight."
    UNMATCHED = "{flights} could not be matched to the latest flight: check by eye that they line up."
    FLIGHTS_UNUSED = "The model {model} looks only at the latest {count} of the flights."
    NO_BOUNDARY = "With no boundary, all that was flown counts as field: check for zones on roads, trees or yards."
    SEVERAL_PARTS = "The boundary has {count} parts here, and the zones cover them all."
    PARTS_LEFT_OUT = "Parts of the boundary left out, as under half of each was flown: {count}."
    PARTS_UNSEEN = "{count} of the {total} parts could not be judged and count as unseen."


def on_flights(flights: list[Flight], shifts: list[Shift], unmatched: list[Flight]) -> Iterator[Notice]:
    """`flights` are oldest first, and `unmatched` are those that could not be aligned."""
    if len(flights) < MAX_FLIGHTS:
        yield ImageryNotice.FEW_FLIGHTS()
    if len(flights) > 1 and not flights[-1].date:
        yield ImageryNotice.UNDATED(days=USUAL_GAP_DAYS)
    for flight, shift in zip(flights, shifts, strict=True):
        distance = math.hypot(shift.east_m, shift.north_m)
        if distance >= NOTABLE_SHIFT_M:
            yield ImageryNotice.MOVED(flight=flight.name, distance=round(distance, 1))
    if unmatched:
        yield ImageryNotice.UNMATCHED(flights=" and ".join(flight.name for flight in unmatched))


def on_boundary(offered: int, kept: list[shapely.Geometry]) -> Iterator[Notice]:
    """`offered` is how many parts the boundary had near the flight."""
    if not offered:
        yield ImageryNotice.NO_BOUNDARY()
    elif len(kept) > 1:
        yield ImageryNotice.SEVERAL_PARTS(count=len(kept))
    if offered > len(kept):
        yield ImageryNotice.PARTS_LEFT_OUT(count=offered - len(kept))
