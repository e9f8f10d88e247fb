"""Areas and lengths as the user likes to read them. They are always stored in hectares and metres."""

from dataclasses import dataclass

from nds_plugin.jobs.units import HECTARES_PER_ACRE


@dataclass(frozen=True)
class Measures:
    area_unit: str
    hectares: float  # in one of those
    length_unit: str
    metres: float

    def area(self, hectares: float, decimals: int = 2) -> str:
        return f"{hectares / self.hectares:.{decimals}f} {self.area_unit}"

    def length(self, metres: float) -> str:
        return f"{round(metres / self.metres, 2):g} {self.length_unit}"


METRIC, US = Measures("ha", 1, "m", 1), Measures("ac", HECTARES_PER_ACRE, "ft", 0.3048)
BY_AREA_UNIT = {measures.area_unit: measures for measures in (METRIC, US)}
