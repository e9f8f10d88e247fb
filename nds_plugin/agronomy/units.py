"""Units of rate, and products, which turn a rate of nitrogen into one that a machine can meter."""

from dataclasses import dataclass

from nds_plugin.agronomy.measures import HECTARES_PER_ACRE
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError

LITRES_PER_GALLON = 3.785411784  # US
KILOGRAMS_PER_POUND = 0.45359237


@dataclass(frozen=True)
class Unit:
    name: str
    metric: float  # one of it, in L/ha or kg/ha
    is_volume: bool = False

    @property
    def measure(self) -> str:
        return self.name.split("/")[0]

    @property
    def area(self) -> str:
        return self.name.split("/")[1]

    @property
    def hectares(self) -> float:
        return HECTARES_PER_ACRE if self.area == "ac" else 1

    @property
    def nitrogen(self) -> "Unit":
        return next(unit for unit in NITROGEN_UNITS.values() if unit.area == self.area)


_LB_AC, _GAL_AC = KILOGRAMS_PER_POUND / HECTARES_PER_ACRE, LITRES_PER_GALLON / HECTARES_PER_ACRE
PRODUCT_UNITS = {
    unit.name: unit
    for unit in (Unit("L/ha", 1, True), Unit("kg/ha", 1), Unit("gal/ac", _GAL_AC, True), Unit("lb/ac", _LB_AC))
}
NITROGEN_UNITS = {unit.name: unit for unit in (Unit("kg N/ha", 1), Unit("lb N/ac", _LB_AC))}
UNITS = PRODUCT_UNITS | NITROGEN_UNITS


@dataclass(frozen=True)
class Product:
    name: str = ""
    nitrogen_percent: float | None = None
    density_kg_l: float | None = None  # None for a solid

    def __post_init__(self) -> None:
        options.NITROGEN.check(self.nitrogen_percent)
        options.DENSITY.check(self.density_kg_l)

    @classmethod
    def named(cls, name: str, nitrogen_percent: float | None = None, density_kg_l: float | None = None) -> "Product":
        """A known product, however it is spelled, or else the user's own."""
        known = {_letters(product.name): product for product in PRODUCTS}.get(_letters(name))
        if known is None:
            return cls(name.strip(), nitrogen_percent, density_kg_l)
        if nitrogen_percent not in (None, known.nitrogen_percent) or density_kg_l not in (None, known.density_kg_l):
            raise NdsError(f"{known.name} has a fixed analysis: leave it out, or give your product its own name.")
        return known

    def nitrogen_kg_ha(self, unit: Unit) -> float | None:
        """In a rate of 1 `unit` of this product, if its nitrogen is known."""
        if self.nitrogen_percent is None:
            return None
        if unit.is_volume and self.density_kg_l is None:
            name = self.name or "The product"
            raise NdsError(f"{name} has no density, so it counts as a solid, not for {unit.name}: use kg/ha or lb/ac.")
        return unit.metric * self.nitrogen_percent / 100 * ((unit.is_volume and self.density_kg_l) or 1)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


PRODUCTS = (Product("UAN 28", 28, 1.2786), Product("UAN 32", 32, 1.3253), Product("Urea", 46))
