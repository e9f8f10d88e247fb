"""Whether a field has been scouted and treated in the season of one of its runs."""

import datetime
from collections.abc import Iterable, Mapping

from nds_plugin.agronomy.seasons import Visit
from nds_plugin.records.field import Field
from nds_plugin.records.log import read_log


def count_marks(marks: Iterable[Mapping[str, object]], visit: Visit) -> int:
    """How many of the rows of a marks file are from the season of `visit`."""
    visits = (Visit.of_mark(mark.get("flown"), mark.get("mapped"), visit) for mark in marks)
    return sum(own.shares_season_with(visit) for own in visits)


def last_treated(field: Field, visit: Visit) -> datetime.date | None:
    """The day on which the field's last prescription of that season was exported, of those that count as applied."""
    applied = (entry for entry in read_log(field) if entry.is_applied and entry.visit.shares_season_with(visit))
    return max((entry.exported for entry in applied), default=None)
