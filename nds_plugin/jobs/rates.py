"""The dose. It is always the user's own figures: none is derived from a probability."""

from collections.abc import Iterable
from dataclasses import dataclass

from nds_plugin.agronomy.units import NITROGEN_UNITS, PRODUCT_UNITS, UNITS, Product, Unit
from nds_plugin.jobs import options, zoning
from nds_plugin.jobs.errors import NdsError

HIGH_NITROGEN_KG_HA = 200  # rescue doses are 35 to 80, and the optimum after a severe loss has been near 196
HIGH_PRODUCT_PER_HA = 500  # L or kg of an unknown product: about as much nitrogen, were it UAN or urea


@dataclass(frozen=True)
class Rates:
    stress: tuple[float, ...] = ()  # one for each class, least certain first
    unit: str | None = None  # of `stress` and `base`: product, or nitrogen
    base: float | None = None  # 0, unless zones that are being exported have a base rate of their own
    product: Product = Product()
    machine_min: float | None = None  # both as product
    machine_max: float | None = None

    def __post_init__(self) -> None:
        for rate in self.stress:
            options.RATE.check(rate)
        options.BASE_RATE.check(self.base)
        options.MIN_RATE.check(self.machine_min)
        options.MAX_RATE.check(self.machine_max)
        if self.unit is not None:
            object.__setattr__(self, "unit", options.choice("The unit", self.unit, UNITS))
        elif self.stress:
            raise NdsError(f"A rate needs its unit: choose one of {', '.join(UNITS)}.")
        if self.base and not self.stress:
            raise NdsError("A base rate needs a rate for stressed ground too: give both.")
        if self.unit in NITROGEN_UNITS and self.product.nitrogen_percent is None:
            raise NdsError(f"A rate in {self.unit} needs a product: name UAN 28, UAN 32 or urea, or give its nitrogen.")
        self.require_meterable(self.by_class().values())

    @property
    def product_unit(self) -> Unit | None:
        if self.unit not in NITROGEN_UNITS:
            return PRODUCT_UNITS.get(self.unit or "")
        kind = (UNITS[self.unit].area, self.product.density_kg_l is not None)
        return next(unit for unit in PRODUCT_UNITS.values() if (unit.area, unit.is_volume) == kind)

    def as_product(self, rate: float) -> float:
        nitrogen = self.product_unit and self.product.nitrogen_kg_ha(self.product_unit)
        if nitrogen and self.unit in NITROGEN_UNITS:
            return round(rate * UNITS[self.unit].metric / nitrogen, 2)
        return rate

    def counterpart(self, rate: float) -> str:
        """A rate of nitrogen as product, or the other way round; nothing where that is not known."""
        unit = self.product_unit
        if not (rate and unit and (nitrogen := self.product.nitrogen_kg_ha(unit))):
            return ""
        if self.unit in NITROGEN_UNITS:
            return f"= {self.as_product(rate):,.1f} {unit.name}"
        return f"= {_as_nitrogen(rate * nitrogen, unit)}"

    def by_class(self) -> dict[str, float]:
        """Rates of product, for each class of zone that has one."""
        never = {zoning.NO_SPRAY: 0.0, zoning.CHECK: 0.0}
        if not self.stress:
            return never
        typed = dict(zip(zoning.stress_classes(len(self.stress)), self.stress, strict=True))
        typed |= dict.fromkeys((zoning.HEALTHY, zoning.UNSEEN), self.base or 0)
        return {name: self.as_product(rate) for name, rate in typed.items()} | never

    def require_meterable(self, product_rates: Iterable[float]) -> None:
        """A machine would quietly apply its own limit instead, so the user decides."""
        for rate in filter(None, product_rates):
            if self.machine_min and rate < self.machine_min:
                raise NdsError(f"The rate {rate:g} is under the machine's minimum of {self.machine_min:g}: change it.")
            if self.machine_max and rate > self.machine_max:
                raise NdsError(f"The rate {rate:g} is over the machine's maximum of {self.machine_max:g}: lower it.")


def describe(rate: float, unit: Unit, product: Product) -> str:
    """Product and nitrogen side by side, such as '16.7 gal/ac (50 lb N/ac)'."""
    nitrogen = product.nitrogen_kg_ha(unit)
    beside = f" ({_as_nitrogen(rate * nitrogen, unit)})" if nitrogen and rate else ""
    return f"{round(rate, 1 if rate >= 10 else 2):g} {unit.name}{beside}"


def _as_nitrogen(kg_ha: float, unit: Unit) -> str:
    return f"{kg_ha / unit.nitrogen.metric:,.0f} {unit.nitrogen.name}"


def doubt_about(rate: float, unit: Unit, product: Product) -> str | None:
    """What to ask before exporting a rate that is more likely a slip than a dose."""
    nitrogen = product.nitrogen_kg_ha(unit)
    high = rate * nitrogen > HIGH_NITROGEN_KG_HA if nitrogen else rate * unit.metric > HIGH_PRODUCT_PER_HA
    return f"{describe(rate, unit, product)} is far more than a usual dose of fertiliser" if high else None
