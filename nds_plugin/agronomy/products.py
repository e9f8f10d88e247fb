"""Products, which turn a rate of nitrogen into one that a machine can meter."""

from dataclasses import dataclass

from nds_plugin.agronomy.causes import NITROGEN
from nds_plugin.agronomy.units import PRODUCT_UNITS, Unit
from nds_plugin.jobs import options
from nds_plugin.jobs.errors import AnalysisError, NdsError
from nds_plugin.jobs.option import check_options

# Nitrogen in percent, and density in kg/L or None for a solid.
_ANALYSES = {"UAN 28": (28, 1.2786), "UAN 32": (32, 1.3253), "Urea": (46, None)}
KNOWN_PRODUCTS = tuple(_ANALYSES)


@dataclass(frozen=True)
class Product:
    """A known product gets its analysis from its name, however that is spelled. Any other is the user's own."""

    name: str = options.PRODUCT.setting()
    nitrogen_percent: float | None = options.NITROGEN.setting()
    density_kg_l: float | None = options.DENSITY.setting()
    is_solid: bool = options.SOLID.setting()
    other_nutrients: tuple[str, ...] = options.NUTRIENT.setting()

    def __post_init__(self) -> None:
        check_options(self)
        if self.is_solid and self.density_kg_l:
            raise NdsError(f"{self.title} cannot be a solid and have a liquid's density: give one of the two.")
        if known := known_name(self.name):
            self._take_analysis(known)

    @property
    def title(self) -> str:
        """Its name, to start a sentence with."""
        return self.name or "The product"

    @property
    def nutrients(self) -> set[str]:
        """What it holds. With no analysis at all, it is taken for a nitrogen fertiliser."""
        holds_nitrogen = self.nitrogen_percent or not self.other_nutrients
        return {NITROGEN, *self.other_nutrients} if holds_nitrogen else set(self.other_nutrients)

    def metered_in(self, nitrogen_unit: Unit) -> Unit:
        """The unit in which a machine meters it, over the same area as `nitrogen_unit`."""
        if self.nitrogen_percent is None:
            raise AnalysisError(
                f"A rate in {nitrogen_unit.name} needs a product: name UAN 28, UAN 32 or urea, or give its nitrogen."
            )
        if not (self.is_solid or self.density_kg_l):
            raise AnalysisError(
                f"{self.title} could be a liquid or a solid: give its density (--density), or say that it is solid"
                " (--solid)."
            )
        wanted = (nitrogen_unit.measures, not self.is_solid)
        return next(unit for unit in PRODUCT_UNITS.values() if (unit.measures, unit.is_volume) == wanted)

    def nitrogen_kg_ha(self, unit: Unit) -> float | None:
        """The nitrogen in a rate of 1 `unit` of it, if that is known."""
        if unit.is_volume and self.is_solid:
            raise NdsError(f"{self.title} is a solid, so it is not metered in {unit.name}: use kg/ha or lb/ac.")
        if self.nitrogen_percent is None:
            return None
        if not unit.is_volume:
            return unit.metric * self.nitrogen_percent / 100
        if self.density_kg_l is None:
            raise AnalysisError(f"{self.title} needs its density for a rate in {unit.name}: give it (--density).")
        return unit.metric * self.density_kg_l * self.nitrogen_percent / 100

    def describe(self, rate: float, unit: Unit) -> str:
        """Product and nitrogen side by side, such as '16.73 gal/ac (50 lb N/ac)'."""
        text = unit.describe(rate)
        nitrogen = self.describe_nitrogen(rate, unit)
        return f"{text} ({nitrogen})" if nitrogen else text

    def describe_nitrogen(self, rate: float, unit: Unit) -> str:
        """Such as '50 lb N/ac'; nothing where that is not known."""
        kg_ha = rate * (self.nitrogen_kg_ha(unit) or 0)
        return f"{round(kg_ha / unit.nitrogen.metric, 1):,g} {unit.nitrogen.name}" if kg_ha else ""

    def _take_analysis(self, name: str) -> None:
        nitrogen, density = _ANALYSES[name]
        fixed = {"nitrogen_percent": nitrogen, "density_kg_l": density, "is_solid": not density, "other_nutrients": ()}
        for field, value in fixed.items():
            if getattr(self, field) not in (value, getattr(Product, field)):
                raise NdsError(f"{name} has a fixed analysis: leave it out, or give your product its own name.")
            object.__setattr__(self, field, value)
        object.__setattr__(self, "name", name)


def known_name(name: str) -> str | None:
    """Our spelling of a known product's name."""
    return next((known for known in KNOWN_PRODUCTS if _letters(known) == _letters(name)), None)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
