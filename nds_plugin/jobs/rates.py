"""The dose. It starts from the user's own figures, and none is derived from a probability."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from nds_plugin.agronomy.products import Product
from nds_plugin.agronomy.severity import StressClass, spread
from nds_plugin.agronomy.units import NITROGEN_UNITS, PRODUCT_UNITS, UNITS, Unit
from nds_plugin.jobs import options, zoning
from nds_plugin.jobs.errors import AnalysisError, NdsError
from nds_plugin.jobs.option import check_options

__all__ = ["Product", "Rates"]


@dataclass(frozen=True)
class Rates:
    """What each class of zone gets, of which product, and what the machine can meter."""

    stress: tuple[float, ...] = options.RATE.setting()  # the highest alone, or one for each class
    unit: str | None = options.UNIT.setting()  # of `stress` and `base`: product, or nitrogen
    base: float | None = options.BASE_RATE.setting()  # 0, unless zones that are being exported have their own
    product: Product = Product()
    machine_min: float | None = options.MIN_RATE.setting()  # both as product
    machine_max: float | None = options.MAX_RATE.setting()
    is_as_listed: bool = options.AS_LISTED.setting()  # mildest first; otherwise the highest goes to the worst

    def __post_init__(self) -> None:
        check_options(self)
        if self.stress and self.unit is None:
            raise NdsError(f"A rate needs its unit: choose one of {', '.join(UNITS)}.")
        if self.base and not self.stress:
            raise NdsError("A base rate needs a rate for stressed ground too: give both.")
        with suppress(AnalysisError):  # zones that are being exported may know the rest
            self.require_complete()

    def require_complete(self) -> None:
        """Refuses rates that do not come to a dose of this product which the machine can meter."""
        if unit := self.product_unit:
            self.product.nitrogen_kg_ha(unit)  # refuses a product that cannot be metered so
        self.require_meterable(self.by_class().values())

    @property
    def product_unit(self) -> Unit | None:
        """The unit in which the machine meters these rates."""
        if self.unit in NITROGEN_UNITS:
            return self.product.metered_in(UNITS[self.unit])
        return PRODUCT_UNITS.get(self.unit or "")

    def as_product(self, rate: float) -> float:
        """A rate in `unit`, in `product_unit`."""
        nitrogen = self.product_unit and self.product.nitrogen_kg_ha(self.product_unit)
        if nitrogen and self.unit in NITROGEN_UNITS:
            return round(rate * UNITS[self.unit].metric / nitrogen, 2)
        return rate

    def counterpart(self, rate: float) -> str:
        """A rate of nitrogen as product, or the other way round; nothing where that is not known."""
        unit = self.product_unit
        if not (rate and unit):
            return ""
        if self.unit in NITROGEN_UNITS:
            return unit.describe(self.as_product(rate))
        return self.product.describe_nitrogen(rate, unit)

    @property
    def worst_first(self) -> list[float]:
        """The rates of the classes of stress."""
        return list(reversed(self.stress if self.is_as_listed else sorted(self.stress)))

    def filled(self, classes: Sequence[StressClass]) -> "Rates":
        """With a rate for each of `classes`, which are worst first, if only the highest was given."""
        if len(self.stress) != 1 or len(classes) < 2:
            return self
        is_measured = any(grade.sufficiency is not None for grade in classes)
        if not is_measured and any(grade.area_ha for grade in classes):
            raise NdsError("These classes have no sufficiency to share a rate by: give one rate for each.")
        (highest,) = self.stress
        if highest < (self.base or 0):
            raise NdsError(f"The highest rate, {highest:g}, is under the base rate: raise it.")
        lowest = math.ceil(100 * self.machine_min * highest / self.as_product(highest)) / 100 if self.machine_min else 0
        rates = spread(highest, [grade.sufficiency for grade in classes], self.base or 0, lowest)
        return replace(self, stress=tuple(reversed(rates)))

    def by_class(self) -> dict[str, float]:
        """Rates of product, for each class of zone that has one."""
        never = dict.fromkeys(zoning.UNTREATED_CLASSES, 0.0)
        if not self.stress:
            return never
        typed: dict[str, float] = {}
        for names in (zoning.stress_classes, zoning.numbered_classes):
            typed.update(zip(names(len(self.stress)), self.worst_first, strict=True))
        typed |= dict.fromkeys(zoning.BASE_CLASSES, self.base or 0)
        return {name: self.as_product(rate) for name, rate in typed.items()} | never

    def require_meterable(self, product_rates: Iterable[float]) -> None:
        """Refuses rates beyond the machine's limits, since the machine would quietly apply its limit instead."""
        unit = self.product_unit
        for rate in filter(None, product_rates):
            said = self.product.describe(rate, unit) if unit else f"{rate:g}"
            if self.machine_min and rate < self.machine_min:
                raise NdsError(f"The rate {said} is under the machine's minimum of {self.machine_min:g}: change it.")
            if self.machine_max and rate > self.machine_max:
                raise NdsError(f"The rate {said} is over the machine's maximum of {self.machine_max:g}: lower it.")
