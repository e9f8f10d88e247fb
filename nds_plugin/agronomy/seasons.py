"""Whether two looks at a field are at the same crop."""

import datetime
from dataclasses import dataclass

SEASON_DAYS = 240  # winter wheat can be flown from November to June, and maize is not up again before May


@dataclass(frozen=True)
class Visit:
    """When a field's latest flight was flown, if that is known, and when it was mapped."""

    flown: datetime.date | None
    mapped: datetime.date

    @classmethod
    def of_mark(cls, flown: object, mapped: object, undated: "Visit") -> "Visit":
        """From those two columns of a mark. One that was drawn by hand, or by release 0.2.1, has neither."""
        try:
            day = datetime.date.fromisoformat(str(flown)) if flown else None
            return cls(day, datetime.date.fromisoformat(str(mapped)))
        except ValueError:
            return undated

    def shares_season_with(self, other: "Visit") -> bool:
        """By the flights' dates or, unless both have one, by the days on which they were mapped."""
        gap = self.flown - other.flown if self.flown and other.flown else self.mapped - other.mapped
        return abs(gap.days) <= SEASON_DAYS
