"""Areas and lengths as the user likes to read them. They are always stored in hectares and metres."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from string import Formatter

HECTARES_PER_ACRE = 0.40468564224
METRES_PER_FOOT = 0.3048
KILOMETRES_PER_MILE = 1.609344


@dataclass(frozen=True)
class Measures(Formatter):
    """Units of area, length and speed."""

    area_unit: str
    hectares: float  # in one of those
    length_unit: str
    metres: float
    speed_unit: str
    kmh: float

    def area(self, hectares: float, decimals: int = 2) -> str:
        """Such as '1.25 ha'."""
        return f"{hectares / self.hectares:,.{decimals}f} {self.area_unit}"

    def length(self, metres: float) -> str:
        """Such as '22.5 ft'."""
        return f"{self.length_figure(metres):,g} {self.length_unit}"

    def length_figure(self, metres: float) -> float:
        """A length as it was given in this unit, or else without the false precision of converting: 10 m is 33 ft."""
        figure = metres / self.metres
        if self.metres == 1 or math.isclose(figure, round(figure, 2), abs_tol=1e-5):
            return round(figure, 2)
        return round(figure, 0 if figure >= 10 else 1)

    def speed(self, kmh: float) -> str:
        """Such as '12 mph'."""
        return f"{round(kmh / self.kmh, 1):g} {self.speed_unit}"

    def fill(self, template: str, values: Mapping[str, object]) -> str:
        """As `str.format`, where `{size:area}` takes hectares, `{width:length}` metres and `{pace:speed}` km/h."""
        return self.vformat(template, (), values)

    def format_field(self, value: float, format_spec: str) -> str:
        """Writes one value of a template."""
        if format_spec == "area":
            return self.area(value)
        if format_spec == "length":
            return self.length(value)
        if format_spec == "speed":
            return self.speed(value)
        return format(value, format_spec)


METRIC = Measures("ha", 1, "m", 1, "km/h", 1)
US = Measures("ac", HECTARES_PER_ACRE, "ft", METRES_PER_FOOT, "mph", KILOMETRES_PER_MILE)
BY_AREA_UNIT = {measures.area_unit: measures for measures in (METRIC, US)}
